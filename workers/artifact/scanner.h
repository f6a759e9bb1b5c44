#pragma once

#include <cstdint>
#include <functional>

#include "ipc/artifact.h"
#include "workers/artifact/budget.h"
#include "workers/artifact/formats.h"
#include "workers/artifact/kept_files.h"

namespace rea::artifact {

enum class Reach : std::uint8_t {
  everything,
  loose_files,  // only what the root's digest does not cover: a folder's members, an ASAR's companions
};

// Stands between each member's bytes and the scan, on any thread. When they end, the entry has its digest.
using Watch = std::function<StreamPtr(StreamPtr bytes, const ScannedEntry& entry)>;

Scan scan(const Root& root, const ScanOptions& options, Reach reach, Activity& activity,
          KeptFiles* kept = nullptr, const Watch& watch = nullptr);

}  // namespace rea::artifact
