#pragma once

#include "ipc/artifact.h"
#include "ipc/search.h"
#include "workers/artifact/budget.h"
#include "workers/artifact/formats.h"

namespace rea::artifact {

// Searches every file as a scan reads it. That scan is left in `scanned`.
SearchResult search(const Root& root, const ScanOptions& options, const SearchQuery& query,
                    Activity& activity, Scan& scanned);

}  // namespace rea::artifact
