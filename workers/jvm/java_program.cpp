#include "workers/jvm/java_program.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/error.h"
#include "ipc/shared/text.h"
#include "workers/jvm/disassembly.h"
#include "workers/jvm/names.h"
#include "workers/jvm/spelling.h"

namespace rea::jvm {

std::shared_ptr<const ClassSource> JavaProgram::source_of(std::uint32_t file) const {
  return dexes_[file] ? dexes_[file] : read_classes(files_[file].bytes);
}

JavaProgram::FoundMethod JavaProgram::method_at(Address address) const {
  const MethodPlace& place = methods_[method_numbers_.at(address)];
  std::shared_ptr<const ClassSource> source = source_of(place.file);
  const Class& owner = source->classes[place.type];
  return {std::move(source), owner, owner.methods[place.method]};
}

engine::Body JavaProgram::body(Address address) const {
  const FoundMethod found = method_at(address);
  engine::Body body;
  // The virtual machine runs a method whatever the state of its debug information.
  for (const DebugNames names : {DebugNames::read, DebugNames::skip}) {
    if (found.method.code_offset == 0) break;
    try {
      body = disassemble(*found.source, found.source->code(found.owner, found.method, names), address);
      break;
    } catch (const Damage& fault) {
      body.lines = {{address, fmt::format("; not disassembled: {}", fault.what())}};
    }
  }
  body.signature = declaration_of(found.owner, found.method);
  return body;
}

std::vector<engine::Edge> JavaProgram::possible_calls_from(Address address) const {
  const Address end = address + method_at(address).method.code_size;
  std::vector<engine::Edge> edges;
  std::vector<bool> is_done(references_.size());
  for (auto call = std::ranges::lower_bound(virtual_calls_, address, {}, &VirtualCall::source);
       call != virtual_calls_.end() && call->source < end; ++call) {
    if (is_done[call->reference]) continue;
    is_done[call->reference] = true;
    for (const Address target : hierarchy_.overrides_of(references_[call->reference]))
      edges.push_back({call->source, target, engine::ReferenceKind::call});
  }
  return edges;
}

std::vector<engine::Edge> JavaProgram::possible_calls_to(Address address) const {
  const FoundMethod found = method_at(address);
  const MemberRef method{found.owner.name, found.method.name, found.method.descriptor};
  const std::vector<std::string_view> receivers = hierarchy_.receivers_of(method);
  std::vector<engine::Edge> edges;
  for (const VirtualCall& call : virtual_calls_) {
    const MemberRef& stated = references_[call.reference];
    if (stated.name == method.name && stated.descriptor == method.descriptor &&
        std::ranges::binary_search(receivers, stated.owner))
      edges.push_back({call.source, address, engine::ReferenceKind::call});
  }
  return edges;
}

std::uint32_t write_method(const ClassSource& source, const Class& owner, const Method& method, Sink& sink) {
  sink.word(fmt::format("{}({:#x}) ", modifiers(method.access, Declared::method), method.access));
  sink.descriptor(method.descriptor);
  source.describe(method, sink);
  if (method.code_offset == 0) return 0;
  sink.spend(method.code_size);
  const Code code = source.code(owner, method, DebugNames::read);
  write_listing(source.machine, code, sink);
  return static_cast<std::uint32_t>(code.instructions.size());
}

std::string JavaProgram::listing(Address address) const {
  const FoundMethod found = method_at(address);
  Budget budget(found.source->bytes.size());
  Spelling lines(*found.source, budget);
  try {
    write_method(*found.source, found.owner, found.method, lines);
  } catch (const Damage& fault) {
    lines.word(fmt::format("\n; not read: {}", fault.what()));
  }
  return lines.text + '\n';
}

std::unique_ptr<engine::Program> open_program(std::span<const engine::File> files) {
  auto program = std::make_unique<JavaProgram>(files);
  if (!program->index.symbols.empty() || program->damage.empty()) return program;
  const auto& [file, reason] = program->damage.front();
  throw Failure(ErrorCode::target_unavailable,
                fmt::format("{} cannot be read as Java bytecode: {}.", quote(files[file].path), reason),
                "Get a whole copy of it. read_artifact shows its bytes.");
}

}  // namespace rea::jvm
