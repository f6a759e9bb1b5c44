#pragma once

#include "workers/sandbox/confinement.h"

namespace rea {

// For the worker that reads the bridge, once it has started the jail. Hopper's own is in warden.cpp.
Confinement hopper_confinement(int listener);

}  // namespace rea
