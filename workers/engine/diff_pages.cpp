#include "workers/engine/diff_pages.h"

#include <algorithm>

#include "ipc/wire.h"

namespace rea::engine {
namespace {

// No less than any element of a page takes, beside the bytes of a text.
constexpr std::size_t element_bytes = 48;

// Goes through the sequence one part after another, and says which elements of each are on the page.
class PageCursor {
 public:
  explicit PageCursor(std::uint64_t first) : next_(first) {}

  template <class BytesOf, class Init, class Write>
  void add_part(std::size_t count, BytesOf bytes_of, Init init, Write write) {
    const std::uint64_t start = std::min<std::uint64_t>(next_ - std::min(next_, passed_), count);
    std::uint64_t end = start;
    for (; end < count && bytes_ < analysis::diff_page_bytes; ++end) bytes_ += element_bytes + bytes_of(end);
    auto list = init(static_cast<unsigned>(end - start));
    for (unsigned at = 0; at < list.size(); ++at) write(list, at, start + at);
    next_ += end - start;
    passed_ += count;
  }

  [[nodiscard]] std::uint64_t next() const { return next_ < passed_ ? next_ : 0; }

 private:
  std::uint64_t next_;
  std::uint64_t passed_ = 0;
  std::size_t bytes_ = 0;
};

std::size_t bytes_of(const content::Hunk& hunk) {
  std::size_t bytes = 0;
  for (const std::string& line : hunk.lines) bytes += element_bytes + line.size();
  return bytes;
}

void write_hunk(wire::code::Hunk::Builder out, const content::Hunk& hunk) {
  out.setOldLine(hunk.old_line);
  out.setNewLine(hunk.new_line);
  auto lines = out.initLines(hunk.lines.size());
  for (unsigned at = 0; at < lines.size(); ++at) lines.set(at, as_data(hunk.lines[at]));
  out.setOmittedLines(hunk.omitted_lines);
  out.setFocus(hunk.focus);
  out.setEditKind(static_cast<std::uint8_t>(hunk.appraisal.kind));
  out.setWeight(hunk.appraisal.weight);
}

}  // namespace

template <class Lists>
void DiffPages::add_entries(std::uint32_t owner, const Lists& lists) {
  for (std::size_t list = 0; list < lists.size(); ++list) {
    for (const auto& text : *lists[list])
      entries_.push_back({owner, static_cast<std::uint8_t>(list), id_of(text)});
  }
}

DiffPages::DiffPages(analysis::ProgramDiff diff) : diff_(std::move(diff)) {
  std::uint32_t owner = 0;
  add_entries(owner, diff_.lists());
  for (analysis::FunctionChange& function : diff_.functions) {
    id_of(function.name);
    id_of(function.clue.text);
    for (const content::Hunk& hunk : function.hunks) hunks_.emplace_back(owner, &hunk);
    add_entries(++owner, function.lists());
  }
  for (const analysis::UnreadPart& part : diff_.unread) id_of(part.section);
}

std::uint64_t DiffPages::write(wire::code::DiffPage::Builder page, std::uint64_t first) {
  const auto no_text = [](std::size_t) { return std::size_t{0}; };
  write_totals(page.initTotals());
  PageCursor cursor(first);
  cursor.add_part(
      texts_.size(), [&](TextId id) { return texts_[id].size(); },
      [&](unsigned size) { return page.initTexts(size); },
      [&](auto list, unsigned at, TextId id) { list.set(at, as_data(texts_[id])); });
  cursor.add_part(
      diff_.functions.size(), no_text, [&](unsigned size) { return page.initFunctions(size); },
      [&](auto list, unsigned at, std::size_t index) { write_function(list[at], diff_.functions[index]); });
  cursor.add_part(
      entries_.size(), no_text, [&](unsigned size) { return page.initEntries(size); },
      [&](auto list, unsigned at, std::size_t index) {
        list[at].setOwner(entries_[index].owner);
        list[at].setList(entries_[index].list);
        list[at].setText(entries_[index].text);
      });
  cursor.add_part(
      diff_.unread.size(), no_text, [&](unsigned size) { return page.initUnread(size); },
      [&](auto list, unsigned at, std::size_t index) {
        const analysis::UnreadPart& part = diff_.unread[index];
        list[at].setKind(static_cast<std::uint8_t>(part.kind));
        list[at].setSection(id_of(part.section));
        list[at].setFileOffset(part.file_offset);
        list[at].setSize(part.size);
      });
  cursor.add_part(
      hunks_.size(), [&](std::size_t index) { return bytes_of(*hunks_[index].second); },
      [&](unsigned size) { return page.initHunks(size); },
      [&](auto list, unsigned at, std::size_t index) {
        list[at].setFunction(hunks_[index].first);
        write_hunk(list[at], *hunks_[index].second);
      });
  return cursor.next();
}

void DiffPages::write_function(wire::code::FunctionChange::Builder out,
                               const analysis::FunctionChange& function) {
  out.setCause(static_cast<std::uint8_t>(function.cause));
  out.setName(id_of(function.name));
  out.setClueKind(static_cast<std::uint8_t>(function.clue.kind));
  out.setClue(id_of(function.clue.text));
  out.setIsAdded(!function.old_address);
  out.setIsRemoved(!function.new_address);
  out.setOldAddress(function.old_address.value_or(0));
  out.setNewAddress(function.new_address.value_or(0));
  out.setOldInstructions(function.old_instructions);
  out.setNewInstructions(function.new_instructions);
  out.setEditKind(static_cast<std::uint8_t>(function.appraisal.kind));
  out.setWeight(function.appraisal.weight);
}

void DiffPages::write_totals(wire::code::FunctionTotals::Builder out) const {
  const analysis::FunctionTotals& totals = diff_.totals;
  out.setChanged(totals.changed);
  out.setAdded(totals.added);
  out.setRemoved(totals.removed);
  out.setUnknown(totals.unknown);
  out.setUnchanged(totals.unchanged);
  out.setOnlyInData(totals.only_in_data);
  out.setLineNumbers(totals.line_numbers);
  out.setLayout(totals.layout);
  out.setCompiler(totals.compiler);
}

}  // namespace rea::engine
