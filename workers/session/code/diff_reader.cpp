#include "workers/session/code/diff_reader.h"

#include "ipc/analysis_wire.h"
#include "ipc/edit_kind.h"
#include "ipc/error.h"

namespace rea::analysis {
namespace {

// About what a string costs beside its bytes.
constexpr std::uint64_t text_overhead = 64;

template <class Elements>
auto& element_numbered(Elements& elements, std::size_t number) {
  if (number >= elements.size()) throw_out_of_range();
  return elements[number];
}

}  // namespace

void DiffReader::read(wire::code::DiffPage::Reader page) {
  charge(4096);  // so that empty pages end too
  const auto totals = page.getTotals();
  diff_.totals = {totals.getChanged(),     totals.getAdded(),     totals.getRemoved(),
                  totals.getUnknown(),     totals.getUnchanged(), totals.getOnlyInData(),
                  totals.getLineNumbers(), totals.getLayout(),    totals.getCompiler()};
  for (const capnp::Data::Reader bytes : page.getTexts()) {
    if (bytes.size() > diff_page_bytes) throw_out_of_range();
    charge(text_overhead + bytes.size());
    texts_.emplace_back(view(bytes));
  }
  for (const auto function : page.getFunctions()) add_function(function);
  for (const auto entry : page.getEntries()) add_entry(entry);
  for (const auto part : page.getUnread()) {
    diff_.unread.push_back({.kind = enum_from_wire(part.getKind(), UnreadPart::Kind::leftover),
                            .section = copy_of_text(part.getSection()),
                            .file_offset = part.getFileOffset(),
                            .size = part.getSize()});
  }
  for (const auto hunk : page.getHunks()) add_hunk(hunk);
}

ProgramDiff DiffReader::finish() && {
  if (diff_.functions.size() > diff_.totals.differing()) throw_out_of_range();
  return std::move(diff_);
}

void DiffReader::charge(std::uint64_t bytes) {
  if (bytes > bytes_left_) {
    throw Failure(ErrorCode::truncated, "The two builds differ in more names and strings than can be kept.",
                  "Read each build with the function tools.");
  }
  bytes_left_ -= bytes;
}

const SharedText& DiffReader::text(std::uint32_t number) const {
  return element_numbered(texts_, number);
}

std::string DiffReader::copy_of_text(std::uint32_t number) {
  charge(text_overhead + text(number).view().size());
  return std::string(text(number).view());
}

void DiffReader::add_function(wire::code::FunctionChange::Reader in) {
  if (in.getIsAdded() && in.getIsRemoved()) throw_out_of_range();
  charge(sizeof(FunctionChange));
  diff_.functions.push_back(
      {.cause = enum_from_wire(in.getCause(), FunctionChange::Cause::compiler),
       .name = text(in.getName()),
       .clue = {enum_from_wire(in.getClueKind(), FunctionClue::Kind::indirect_caller), text(in.getClue())},
       .old_address = in.getIsAdded() ? std::nullopt : std::optional(in.getOldAddress()),
       .new_address = in.getIsRemoved() ? std::nullopt : std::optional(in.getNewAddress()),
       .old_instructions = in.getOldInstructions(),
       .new_instructions = in.getNewInstructions(),
       .appraisal = {enum_from_wire(in.getEditKind(), content::last_edit_kind), in.getWeight()}});
}

void DiffReader::add_hunk(wire::code::Hunk::Reader in) {
  if (in.getFocus() >= in.getLines().size()) throw_out_of_range();
  charge(sizeof(content::Hunk));
  content::Hunk hunk{
      .old_line = in.getOldLine(),
      .new_line = in.getNewLine(),
      .omitted_lines = in.getOmittedLines(),
      .focus = in.getFocus(),
      .appraisal = {enum_from_wire(in.getEditKind(), content::last_edit_kind), in.getWeight()}};
  for (const capnp::Data::Reader line : in.getLines()) {
    if (line.size() > content::max_line_bytes || view(line).find_first_of(" -+") != 0) throw_out_of_range();
    charge(text_overhead + line.size());
    hunk.lines.emplace_back(view(line));
  }
  element_numbered(diff_.functions, in.getFunction()).hunks.push_back(std::move(hunk));
}

void DiffReader::add_entry(wire::code::ListEntry::Reader in) {
  if (in.getOwner() == 0) {
    const auto lists = diff_.lists();
    element_numbered(lists, in.getList())->push_back(copy_of_text(in.getText()));
    return;
  }
  charge(sizeof(SharedText));
  const auto lists = element_numbered(diff_.functions, in.getOwner() - 1).lists();
  element_numbered(lists, in.getList())->push_back(text(in.getText()));
}

}  // namespace rea::analysis
