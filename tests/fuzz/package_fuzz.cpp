// The whole worker, which reaches the RPM, gzip and universal headers and every reader. The broker
// accepts whatever an honest scan reports, and a fetch finds the same bytes at each path.

#include <cstdlib>

#include "broker/operations/packages/reply_rules.h"
#include "tests/fuzz/package_input.h"
#include "workers/artifact/fetcher.h"
#include "workers/artifact/identify.h"
#include "workers/artifact/scanner.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rea;
  using namespace rea::artifact;
  return read_as_file(data, size, [](Source file) {
    const Root root{.name = "input", .file = file};
    const ScanOptions options{.limits = fuzz_limits, .records_contradictions = true, .expand_depth = 2};
    Activity activity;
    identify(root, activity);
    const Scan found = scan(root, options, Reach::everything, activity);
    if (fault_in(found, options, false)) std::abort();

    std::vector<WantedEntry> wanted;
    for (const ScannedEntry& entry : found.entries) {
      if (fault_in(entry, options.limits)) std::abort();
      wanted.push_back({.path = entry.path, .length = 0});
    }
    Gate unused{Fd()};
    const auto fetched = fetch(root, options, wanted, {.batch = -1, .gate = unused}, activity);
    for (std::size_t index = 0; index < fetched.size(); ++index) {
      const auto& digest = found.entries[index].sha256;
      if (digest && fetched[index].unavailable.empty() && *digest != fetched[index].sha256) std::abort();
    }
  });
}
