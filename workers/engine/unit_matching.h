#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "workers/engine/program.h"

namespace rea::engine {

inline constexpr std::uint32_t no_unit = UINT32_MAX;

// The units of one build, with their mentions looked up.
struct Build {
  Build(std::vector<Unit> all, std::span<const File> files);

  std::vector<Unit> units;
  std::vector<std::vector<std::uint32_t>> mentioned;  // for each mention of each unit: a unit, or no_unit
  std::vector<bool> is_pinned;                        // a file that did not change relies on its key
  std::vector<std::uint32_t> counterpart;             // in the other build, or no_unit
};

// Sets the counterparts: by chosen names, then by bodies and by who mentions whom, then by the other names.
void match_units(Build& before, Build& after);

// Whether a unit has the shape of its counterpart, and mentions the counterparts of what that mentions.
bool is_same(const Build& before, const Build& after, std::uint32_t new_unit);

}  // namespace rea::engine
