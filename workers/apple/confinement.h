#pragma once

#include <vector>

#include "workers/sandbox/confinement.h"

namespace rea {

Confinement apple_confinement();

// For swift-demangle, which may run and load `program_files` and reach nothing else.
Confinement swift_demangler_confinement(std::vector<PathRule> program_files);

}  // namespace rea
