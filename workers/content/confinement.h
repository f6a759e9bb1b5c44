#pragma once

#include "workers/sandbox/confinement.h"

namespace rea {

// The content worker reads what it is lent and needs nothing else.
Confinement content_confinement();

}  // namespace rea
