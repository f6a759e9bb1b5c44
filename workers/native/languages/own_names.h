#pragma once

#include <vector>

#include "workers/native/program.h"

namespace rea::native {

// Names for the functions that pass their own, as __func__, to a logging or assertion call. The program's
// strings must be known. A wrong name misleads more than a missing one, so any doubt leaves a function
// unnamed.
std::vector<InferredName> infer_own_names(const Program& program);

}  // namespace rea::native
