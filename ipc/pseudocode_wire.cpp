#include "ipc/pseudocode_wire.h"

#include <algorithm>
#include <span>

#include "ipc/analysis_wire.h"

namespace rea::analysis {
namespace {

// How many of `lines` it takes to use up `room`, which shrinks.
std::size_t count_filling(std::span<const PseudocodeLine> lines, std::int64_t& room) {
  constexpr std::int64_t two_pointers = 2 * sizeof(capnp::word);
  std::size_t count = 0;
  for (; count < lines.size() && room > 0; ++count)
    room -= two_pointers + std::ssize(lines[count].text) + std::span(lines[count].addresses).size_bytes();
  return count;
}

void write_head(wire::code::Pseudocode::Builder page, const Pseudocode& code) {
  if (code.signature) to_wire(page.initSignature(), *code.signature);
  to_wire(page.initLocals(wire_size(code.locals)), code.locals);
  page.setIntrinsics(code.intrinsics);
  if (code.failure) to_wire(page.initWhyNot(), *code.failure);
}

void write_lines(wire::code::Pseudocode::Builder page, std::span<const PseudocodeLine> lines) {
  auto out = page.initLines(static_cast<unsigned>(lines.size()));
  for (unsigned index = 0; index < out.size(); ++index) {
    out[index].setText(as_data(lines[index].text));
    to_wire(out[index].initAddresses(wire_size(lines[index].addresses)), lines[index].addresses);
  }
}

}  // namespace

void PseudocodePages::answer(wire::code::Engine::PseudocodeParams::Reader params,
                             wire::code::Engine::PseudocodeResults::Builder results,
                             const std::function<Pseudocode(Address, PseudocodeForm)>& decompile) {
  auto page = results.initPage();
  if (params.getFirst() == 0) {
    whole_ = decompile(params.getAddress(), enum_from_wire(params.getForm(), PseudocodeForm::compilable));
    write_head(page, whole_);
  }
  const auto rest =
      std::span(whole_.lines).subspan(std::min<std::size_t>(params.getFirst(), whole_.lines.size()));
  std::int64_t room = pseudocode_page_bytes;
  const std::size_t count = count_filling(rest, room);
  write_lines(page, rest.first(count));
  results.setNext(count < rest.size() ? params.getFirst() + count : 0);
}

void write_batch(wire::code::Engine::PseudocodeBatchResults::Builder results,
                 const std::vector<Pseudocode>& functions) {
  auto out = results.initFunctions(wire_size(functions));
  std::int64_t room = pseudocode_page_bytes;
  for (unsigned index = 0; index < out.size(); ++index) {
    if (count_filling(functions[index].lines, room) < functions[index].lines.size()) return;
    write_head(out[index], functions[index]);
    write_lines(out[index], functions[index].lines);
  }
}

void append_page(Pseudocode& whole, wire::code::Pseudocode::Reader page) {
  if (whole.lines.empty()) {
    whole.signature = maybe_from_wire(page.hasSignature(), page.getSignature());
    whole.locals = list_from_wire(page.getLocals());
    whole.intrinsics = page.getIntrinsics();
    whole.failure = maybe_from_wire(page.hasWhyNot(), page.getWhyNot());
  }
  for (const auto line : page.getLines())
    whole.lines.push_back({from_wire(line.getText()), list_from_wire(line.getAddresses())});
}

Failure no_decompiler(const std::string& code) {
  return Failure(ErrorCode::capability_unavailable, "There is no decompiler for " + code + ".",
                 "Read the assembly with procedure_assembly or `rea function --include-assembly`.")
      .with("reason", std::string("no_decompiler"));
}

Failure no_compilable_form(const std::string& code) {
  return Failure(ErrorCode::capability_unavailable, "There is no compilable C for " + code + ".",
                 "Ask for the reading form: leave out `form` and `--format c`.")
      .with("reason", std::string("no_compilable_form"));
}

}  // namespace rea::analysis
