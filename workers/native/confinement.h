#pragma once

#include "workers/sandbox/confinement.h"

namespace rea {

// The native worker maps the one file that it is lent and computes, on several threads. It can
// open nothing.
Confinement native_confinement();

}  // namespace rea
