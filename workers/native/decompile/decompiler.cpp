#include "workers/native/decompile/decompiler.h"

#include <fmt/core.h>

#include <chrono>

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

Decompiler::Decompiler(const Program& program) : program_(program), routines_(program.scanners().size()) {
  if (std::unique_ptr<Semantics> semantics = make_semantics(program.image().machine))
    routines_[0] = std::make_unique<Routines>(program, std::move(semantics));
}

Decompiler::~Decompiler() = default;

analysis::Pseudocode Decompiler::decompile(const Function& function, analysis::PseudocodeForm form) {
  const std::string& machine = program_.image().outline.architecture;
  if (!routines_[0]) throw analysis::no_decompiler(machine.empty() ? "this machine" : machine + " code");
  try {
    return form == analysis::PseudocodeForm::reading ? write_for_reading(*routines_[0], program_, function)
                                                     : write_c_file(*routines_[0], program_, function);
  } catch (const decompiler::GiveUp& reason) {
    std::string sentence = fmt::format("{}.", reason.what());
    sentence[0] = 'I';
    return assembly_instead(program_, function, std::move(sentence));
  }
}

std::vector<analysis::Pseudocode> Decompiler::decompile_together(std::span<const Address> addresses) {
  constexpr std::size_t least_for_a_thread = 5;
  constexpr std::uint64_t most_bytes = 32 << 10;
  // The request has the deadline of one function, so none is begun after this.
  const auto last_start = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  std::vector<analysis::Pseudocode> all(addresses.size());
  if (!routines_[0]) return all;
  const auto decompile_one = [&](std::size_t index, std::size_t thread) {
    const Function* function = program_.function_holding(addresses[index]);
    if (function == nullptr || function->end - function->start > most_bytes ||
        std::chrono::steady_clock::now() > last_start)
      return;
    try {
      if (!routines_[thread]) routines_[thread] = std::make_unique<Routines>(*routines_[0], thread);
      all[index] = write_for_reading(*routines_[thread], program_, *function);
    } catch (const decompiler::GiveUp&) {
      // Only the first thread can write its assembly.
    } catch (const std::bad_alloc&) {
      // It may fit once the others are done.
    }
  };
  program_.scanners().share(addresses.size(), decompile_one, least_for_a_thread);
  return all;
}

}  // namespace rea::native
