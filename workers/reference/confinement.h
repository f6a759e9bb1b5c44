#pragma once

#include "workers/sandbox/confinement.h"

namespace rea {

// Reads beneath the folder `root` and nothing else.
Confinement reference_confinement(int root);

}  // namespace rea
