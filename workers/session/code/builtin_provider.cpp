#include "workers/session/code/worker_engine.h"
#include "workers/session/supervisor/worker.h"

namespace rea::analysis {
namespace {

std::unique_ptr<Engine> open_engine(Session& session, Binary binary) {
  return make_worker_engine(
      std::move(binary), [&session](const Binary& file, const Cancellation& cancellation) {
        return std::make_unique<EngineClient>(session.supervisor().launch({.kind = "native"}, cancellation),
                                              file.descriptor.get(), cancellation);
      });
}

}  // namespace

const AnalysisProvider& builtin_provider() {
  static const AnalysisProvider provider{
      .identity = {"rea-native", "REA built-in native engine", "1"},
      .limitation =
          "Static analysis: calls and references whose targets are computed at run time are not seen.",
      .provenance = "rea-native",
      .formats = {"elf", "mach-o", "pe"},
      .capabilities = {.decompiles = true,
                       .decompiles_batches = true,
                       .reads_linkage = true,
                       .compares_builds = true,
                       .maps_lines = true},
      .traits = {.position_independent = true, .digests_data = true, .infers_pseudocode = true},
      .missing = [](const Session&) { return std::nullopt; },
      .open = open_engine};
  return provider;
}

}  // namespace rea::analysis
