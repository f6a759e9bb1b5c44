#pragma once

#include "ipc/pseudocode.h"
#include "workers/decompiler/c/function_writer.h"
#include "workers/native/decompile/routine.h"

namespace rea::native {

// Gives each of the routine's instructions to one line, and puts the analyst's comments by theirs.
std::vector<analysis::PseudocodeLine> with_addresses(const Routine& routine, std::vector<ir::c::Line> lines);

}  // namespace rea::native
