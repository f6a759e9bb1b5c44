#pragma once

#include <atomic>

#include "ipc/program_diff.h"
#include "workers/native/diff/function_changes.h"
#include "workers/native/program.h"

namespace rea::native {

// Decompiles the functions that differ, as far as a budget goes. It gives each its hunks and its weight, and
// tells those whose source changed from those that were only rebuilt. `work_done` grows meanwhile.
void add_code_changes(analysis::ProgramDiff& diff, const Program& before, const Program& after,
                      const Counterparts& counterparts, const analysis::ComparisonQuery& query,
                      std::atomic<std::uint64_t>& work_done);

}  // namespace rea::native
