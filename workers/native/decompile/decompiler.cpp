#include "workers/native/decompile/decompiler.h"

#include <fmt/core.h>

#include "ipc/pseudocode_wire.h"
#include "workers/native/assembly.h"
#include "workers/native/decompile/c_file.h"

namespace rea::native {
namespace {

analysis::Pseudocode assembly_instead(const Program& program, const Function& function, std::string failure) {
  analysis::Pseudocode code{.failure = std::move(failure)};
  AssemblyWriter writer(program, function, AssemblyWriter::Purpose::reading);
  for (const Step& step : writer.body().steps)
    code.lines.push_back({analysis::address_text(step.address) + ": " + writer.text(step), {step.address}});
  return code;
}

}  // namespace

Decompiler::Decompiler(const Program& program) : program_(program) {}

Decompiler::~Decompiler() = default;

analysis::Pseudocode Decompiler::decompile(const Function& function, analysis::PseudocodeForm form) {
  if (!routines_) {
    std::unique_ptr<Semantics> semantics = make_semantics(program_.image().machine);
    const std::string& machine = program_.image().outline.architecture;
    if (!semantics) throw analysis::no_decompiler(machine.empty() ? "this machine" : machine + " code");
    routines_ = std::make_unique<Routines>(program_, std::move(semantics));
  }
  try {
    return form == analysis::PseudocodeForm::reading ? write_for_reading(*routines_, program_, function)
                                                     : write_c_file(*routines_, program_, function);
  } catch (const decompiler::GiveUp& reason) {
    std::string sentence = fmt::format("{}.", reason.what());
    sentence[0] = 'I';
    return assembly_instead(program_, function, std::move(sentence));
  }
}

}  // namespace rea::native
