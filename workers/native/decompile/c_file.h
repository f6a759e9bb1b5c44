#pragma once

#include "ipc/pseudocode.h"
#include "workers/native/decompile/routines.h"

namespace rea::native {

// The function alone.
analysis::Pseudocode write_for_reading(Routines& routines, const Program& program, const Function& function);

// A C file with the function, the program's functions that it leads to, up to a limit, and their data.
analysis::Pseudocode write_c_file(Routines& routines, const Program& program, const Function& function);

}  // namespace rea::native
