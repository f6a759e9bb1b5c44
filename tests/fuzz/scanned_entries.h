#pragma once

#include <cstdlib>
#include <vector>

#include "workers/artifact/fetcher.h"
#include "workers/artifact/scanner.h"
#include "workers/session/packages/reply_rules.h"

namespace rea::artifact {

// The session accepts every entry of the scan, and a fetch finds the same bytes at its path.
inline void check_entries(const Root& root, const ScanOptions& options, const Scan& found,
                          Activity& activity) {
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
}

}  // namespace rea::artifact
