#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "workers/artifact/readers/outside.h"

namespace rea::artifact {

bool has_udf(Source file);

// The folders and files whose paths are wanted, to be opened on one thread. Claims what they and the folders
// take up. None if libudfread cannot open the volume.
std::optional<std::deque<Member>> read_udf(Source file, const ScanLimits& limits, Coverage& coverage,
                                           const std::function<bool(const std::string&)>& is_wanted);

}  // namespace rea::artifact
