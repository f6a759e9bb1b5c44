#include "workers/session/code/provider.h"

#include <algorithm>
#include <array>

#include "workers/session/broker/broker.h"

namespace rea::analysis {
namespace {

// Those that need nothing installed. A new kind of code adds its provider here.
auto own_providers() {
  return std::array{&builtin_provider(), &code_provider()};
}

}  // namespace

bool AnalysisProvider::reads(std::string_view format) const {
  return std::ranges::find(formats, format) != formats.end();
}

const AnalysisProvider& preferred_provider(const Session& session) {
  using Choice = rea::AnalysisProvider;
  const Choice choice = session.broker().settings().analysis_provider;
  const bool wants_hopper =
      choice == Choice::hopper || (choice == Choice::automatic && !hopper_provider().missing(session));
  return wants_hopper ? hopper_provider() : builtin_provider();
}

const AnalysisProvider& provider_for(const Session& session, std::string_view format) {
  const AnalysisProvider& preferred = preferred_provider(session);
  if (preferred.reads(format)) return preferred;
  for (const AnalysisProvider* provider : own_providers()) {
    if (provider->reads(format)) return *provider;
  }
  return preferred;
}

const AnalysisProvider& comparing_provider_for(std::string_view format) {
  for (const AnalysisProvider* provider : own_providers()) {
    if (provider->reads(format) && provider->capabilities.compares_builds) return *provider;
  }
  return builtin_provider();
}

std::string_view program_format(Magic magic) {
  switch (magic) {
    case Magic::elf: return "elf";
    case Magic::mach_o:
    case Magic::mach_o_universal: return "mach-o";
    case Magic::pe: return "pe";
    case Magic::none: break;
  }
  return {};
}

}  // namespace rea::analysis
