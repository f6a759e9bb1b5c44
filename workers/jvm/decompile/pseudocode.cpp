#include <fmt/core.h>

#include "workers/jvm/decompile/method_writer.h"
#include "workers/jvm/decompile/passes.h"
#include "workers/jvm/decompile/scopes.h"
#include "workers/jvm/disassembly.h"
#include "workers/streams/bytes.h"

namespace rea::jvm {
namespace {

analysis::Pseudocode decompile(MethodIr method) {
  (method.is_dalvik() ? lift_dalvik : lift_jvm)(method);
  recover_variables(method);
  recover_try_statements(method);
  simplify_flow(method);
  infer_types(method);
  give_loops_one_entry(method);
  ir::Statements body =
      ir::structure(method.function, ir::Variables(method.function, method.variable_nodes()));
  recover_for_each_loops(method, body);
  replace_gotos(method, body);
  return write_java(method, body);
}

analysis::Pseudocode disassembly_instead(const engine::Body& body, std::string_view reason) {
  analysis::Pseudocode code{.signature = body.signature, .failure = fmt::format("{}.", reason)};
  if (code.failure->front() >= 'a') code.failure->front() -= 'a' - 'A';
  for (const analysis::Item& line : body.lines)
    code.lines.push_back({analysis::address_text(line.address) + ": " + line.text, {line.address}});
  return code;
}

}  // namespace

std::optional<analysis::Pseudocode> JavaProgram::pseudocode(Address address) const {
  const FoundMethod found = method_at(address);
  if (found.method.code_offset == 0) {
    const std::string signature = declaration_of(found.owner, found.method);
    return analysis::Pseudocode{.lines = {{signature + ';', {address}}}, .signature = signature};
  }
  try {
    Code code;
    // The virtual machine runs a method whatever the state of its debug information.
    try {
      code = found.source->code(found.owner, found.method, DebugNames::read);
    } catch (const Damage&) {
      code = found.source->code(found.owner, found.method, DebugNames::skip);
    }
    return decompile({*this, address, found, std::move(code)});
  } catch (const GiveUp& reason) {
    return disassembly_instead(body(address), reason.what());
  } catch (const Damage& fault) {
    return disassembly_instead(body(address), fault.what());
  }
}

}  // namespace rea::jvm
