#pragma once

#include "ipc/program_diff.h"
#include "workers/native/binary_summary.h"

namespace rea::native {

// All but the functions.
analysis::ProgramDiff compare_outlines(const BinarySummary& before, const BinarySummary& after);

}  // namespace rea::native
