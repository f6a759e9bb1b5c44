#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ipc/artifact.h"
#include "ipc/gate.h"
#include "workers/artifact/budget.h"
#include "workers/artifact/formats.h"
#include "workers/artifact/kept_files.h"

namespace rea::artifact {

// Where fetched bytes go: one after another into `batch`, or else each into a file that `gate` makes.
struct Destination {
  std::optional<int> batch;
  Gate& gate;
  std::uint64_t max_bytes = 0;
};

// One result for each wanted entry, in that order.
std::vector<FetchedEntry> fetch(const Root& root, const ScanOptions& options,
                                std::span<const WantedEntry> wanted, const Destination& destination,
                                Activity& activity, const KeptFiles* kept = nullptr);

}  // namespace rea::artifact
