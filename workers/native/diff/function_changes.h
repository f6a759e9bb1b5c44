#pragma once

#include <unordered_map>
#include <unordered_set>

#include "ipc/program_diff.h"
#include "workers/native/binary_summary.h"
#include "workers/native/diff/variable_matching.h"

namespace rea::native {

// What became of the old build's functions and variables.
struct Counterparts {
  std::unordered_map<Address, Address> functions;
  VariableMatching variables;
  std::unordered_set<Address>
      with_other_data;  // new functions whose data, or what is near it, has another digest
};

// Matches the functions of two builds, counts those that are the same, and lists the others by what their
// calls and strings promise. `diff` already says which imports were gained.
Counterparts add_function_changes(analysis::ProgramDiff& diff, BinarySummary before, BinarySummary after);

}  // namespace rea::native
