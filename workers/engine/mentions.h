#pragma once

// A compiler or an obfuscator hands its names out anew, so two builds can say the same and mean other things.
// Here, what a unit of either build mentions goes by the name that it has in the new one.

#include <cstdint>
#include <string>
#include <vector>

#include "ipc/program_diff.h"
#include "workers/engine/unit_matching.h"

namespace rea::engine {

// What each of a pair mentions under a numbered or obfuscated name, in order.
struct Targets {
  std::vector<std::string> before;
  std::vector<std::string> after;
};

Targets targets_of(const Build& before, const Build& after, std::uint32_t old_unit, std::uint32_t new_unit);

// Says how a declaration differs. One of the units may be no_unit.
void add_declaration(analysis::ListChange<std::string>& declarations, const Build& before, const Build& after,
                     std::uint32_t old_unit, std::uint32_t new_unit);

}  // namespace rea::engine
