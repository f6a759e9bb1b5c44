#include "ipc/pseudocode_wire.h"

#include <algorithm>

#include "ipc/analysis_wire.h"

namespace rea::analysis {

void PseudocodePages::answer(wire::code::Engine::PseudocodeParams::Reader params,
                             wire::code::Engine::PseudocodeResults::Builder results,
                             const std::function<Pseudocode(Address, PseudocodeForm)>& decompile) {
  auto page = results.initPage();
  if (params.getFirst() == 0) {
    whole_ = decompile(params.getAddress(), enum_from_wire(params.getForm(), PseudocodeForm::compilable));
    if (whole_.signature) to_wire(page.initSignature(), *whole_.signature);
    to_wire(page.initLocals(wire_size(whole_.locals)), whole_.locals);
    page.setIntrinsics(whole_.intrinsics);
    if (whole_.failure) to_wire(page.initWhyNot(), *whole_.failure);
  }
  const std::vector<PseudocodeLine>& lines = whole_.lines;
  const std::size_t first = std::min<std::size_t>(params.getFirst(), lines.size());
  std::size_t end = first;
  constexpr std::size_t two_pointers = 2 * sizeof(capnp::word);
  for (std::size_t bytes = 0; end < lines.size() && bytes < pseudocode_page_bytes; ++end)
    bytes += two_pointers + lines[end].text.size() + lines[end].addresses.size() * sizeof(Address);
  auto out = page.initLines(static_cast<unsigned>(end - first));
  for (unsigned index = 0; index < out.size(); ++index) {
    const PseudocodeLine& line = lines[first + index];
    out[index].setText(as_data(line.text));
    to_wire(out[index].initAddresses(wire_size(line.addresses)), line.addresses);
  }
  results.setNext(end < lines.size() ? end : 0);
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
