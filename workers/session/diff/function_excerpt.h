#pragma once

#include <span>
#include <vector>

#include "workers/session/diff/quoting.h"

namespace rea::explain {

// The first of `functions`, and among their hunks the best, in about `max_bytes`.
std::vector<Detail> excerpt_of_functions(std::span<const FunctionChange> functions, std::size_t max_bytes);

}  // namespace rea::explain
