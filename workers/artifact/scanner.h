#pragma once

#include <cstdint>

#include "ipc/artifact.h"
#include "workers/artifact/budget.h"
#include "workers/artifact/formats.h"
#include "workers/artifact/kept_files.h"

namespace rea::artifact {

enum class Reach : std::uint8_t {
  everything,
  loose_files,  // only what the root's digest does not cover: a folder's members, an ASAR's companions
};

Scan scan(const Root& root, const ScanOptions& options, Reach reach, Activity& activity,
          KeptFiles* kept = nullptr);

}  // namespace rea::artifact
