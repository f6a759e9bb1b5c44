#include "workers/session/code/worker_engine.h"
#include "workers/session/supervisor/worker.h"

namespace rea::analysis {
namespace {

std::unique_ptr<Engine> open_code_engine(Session& session, Binary binary) {
  // This worker reads everything as it opens, and matches two builds within one question.
  const EngineDeadlines deadlines{.opening = std::chrono::minutes(5), .question = std::chrono::minutes(5)};
  return make_worker_engine(
      std::move(binary), [&session, deadlines](const Binary& file, const Cancellation& cancellation) {
        return std::make_unique<EngineClient>(session.supervisor().launch({.kind = "code"}, cancellation),
                                              file.descriptor.get(), cancellation, deadlines, file.layout);
      });
}

}  // namespace

const AnalysisProvider& code_provider() {
  static const AnalysisProvider provider{
      .identity = {"rea-code", "REA built-in bytecode and script engine", "1"},
      .limitation =
          "Static analysis: reflection, and calls whose targets are computed at run time, are not seen.",
      .provenance = "rea-code",
      .formats = {"javascript", "java-class", "dex", "dotnet", "wasm", "pyc",
                  // A package's files are read as one program.
                  "directory", "zip", "apk", "ipa", "asar", "tar", "deb", "rpm", "cpio", "7z", "pkg", "iso"},
      .capabilities = {.decompiles = true,
                       .reads_linkage = true,
                       .compares_builds = true,
                       .maps_lines = true},
      .traits = {.infers_pseudocode = true},
      .missing = [](const Session&) { return std::nullopt; },
      .open = open_code_engine};
  return provider;
}

}  // namespace rea::analysis
