#include "workers/native/languages/messages.h"

#include <algorithm>

#include "workers/native/sorted.h"

namespace rea::native {

Messages::Messages(const Program& program) {
  const Image& image = program.image();
  if (image.format != Format::macho || argument_registers(image).empty()) return;
  const auto note = [&](Address address, const Pointer* slot) {
    if (slot == nullptr || !slot->is_import()) return;
    const std::string_view name = image.outline.linkage.imports[slot->import].name;
    // The address of a returned structure comes before the receiver.
    if (name.starts_with("_objc_msgSend")) senders_[address] = name.ends_with("_stret") ? 2 : 1;
  };
  for (const Pointer& pointer : image.pointers) note(pointer.at, &pointer);
  if (senders_.empty()) return;
  for (const Function& function : program.code().functions) {
    if (function.is_stub()) note(function.start, image.pointer_at(function.slot));
  }
  for (const Symbol& symbol : image.symbols) {
    const std::string_view name = symbol.name;
    const bool is_named_so = (name.starts_with("-[") || name.starts_with("+[")) && name.ends_with(']');
    if (!is_named_so || !image.is_code(symbol.address)) continue;
    methods_[name.substr(0, name.size() - 1).substr(name.find(' ') + 1)].push_back(symbol.address);
    all_methods_.push_back(symbol.address);
  }
  for (auto& [selector, methods] : methods_) sort_distinct(methods);
  sort_distinct(all_methods_);
  find_stubs(program);
}

void Messages::find_stubs(const Program& program) {
  constexpr std::uint64_t longest_stub = 32;
  const Image& image = program.image();
  const Section* section = image.section_named(",__objc_stubs");
  if (section == nullptr) return;
  const Convention convention = program.scanners().scanner().decoder(false).convention();
  for (const Function& function :
       all_within(program.code().functions, section->address, section->end(), &Function::start)) {
    if (function.end - function.start > longest_stub) continue;
    Registers registers;
    for (const Step& step : program.body_of(function).steps) {
      if (const Selector selector = selector_sent_by(step, registers, image))
        stubs_[function.start] = selector;
      if (step.flow != Flow::next) break;
      registers.run(step, image, convention);
    }
  }
}

Selector Messages::selector_of_stub(Address stub) const {
  const auto found = stubs_.find(stub);
  return found != stubs_.end() ? found->second : Selector();
}

Selector Messages::selector_sent_by(const Step& step, const Registers& before, const Image& image) const {
  if (step.use.kind != ReferenceKind::call && step.use.kind != ReferenceKind::jump) return {};
  const auto sender = senders_.find(step.use.target);
  if (sender == senders_.end()) return selector_of_stub(step.use.target);
  const Held argument = before[argument_registers(image)[sender->second]];
  const Section* home = argument.kind == Held::Kind::loaded ? image.section_at(argument.number) : nullptr;
  if (home == nullptr || !home->name.ends_with(",__objc_selrefs")) return {};
  const Address text = image.follow(argument.number);
  return {text, c_string(image.bytes_from(text).substr(0, 512))};
}

std::span<const Address> Messages::methods_for(std::string_view selector) const {
  const auto found = methods_.find(selector);
  return found != methods_.end() ? found->second : std::span<const Address>();
}

bool Messages::is_method(Address function) const {
  return std::ranges::binary_search(all_methods_, function);
}

std::vector<InferredName> Messages::stub_names() const {
  std::vector<InferredName> names;
  // As the linker calls them.
  for (const auto& [stub, selector] : stubs_)
    names.push_back({stub, "_objc_msgSend$" + std::string(selector.text)});
  return names;
}

std::vector<Edge> Messages::implied_edges(const Program& program) const {
  std::vector<Edge> edges;
  for (const auto& [stub, selector] : stubs_) {
    for (const Edge& call : program.edges_to(stub))
      edges.push_back({selector.address, call.source, ReferenceKind::address});
  }
  return edges;
}

}  // namespace rea::native
