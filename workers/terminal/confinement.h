#pragma once

#include "workers/sandbox/confinement.h"

namespace rea {

// Interpreting a program's escape sequences takes memory and nothing else.
inline Confinement terminal_confinement() {
  return {.syscalls = SyscallPolicy::for_serving(), .limits = {.memory_bytes = std::uint64_t{1} << 30}};
}

}  // namespace rea
