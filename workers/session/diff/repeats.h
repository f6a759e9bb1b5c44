#pragma once

#include <span>

#include "workers/session/diff/finding.h"

namespace rea::explain {

// Finds the edits that several files have in common: a source and its builds, or programs that link the same
// code. A file with no edit of its own gets the likeness of the one that it repeats, and ranks after it. In
// any other, the repeated edits lose weight, so that what is only there stands out.
void find_repeats(std::span<Finding> findings);

}  // namespace rea::explain
