#pragma once

#include "workers/sandbox/confinement.h"

namespace rea {

// The code worker maps the files that it is lent and computes. It can open nothing.
Confinement code_confinement();

}  // namespace rea
