#pragma once

#include <span>

#include "workers/session/diff/finding.h"

namespace rea::explain {

// Finds the lines that one file lost and another gained. They leave the hunks of both, each file names the
// other, and the second gets hunks for what was edited on the way. No level falls: the same lines can mean
// something else in another file.
void follow_moved_code(std::span<Finding> findings);

}  // namespace rea::explain
