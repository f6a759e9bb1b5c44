#pragma once

#include <cstdint>
#include <vector>

#include "workers/sandbox/landlock.h"
#include "workers/sandbox/syscall_policy.h"

namespace rea {

struct ResourceLimits {
  std::uint64_t memory_bytes = std::uint64_t{4} << 30;  // heap and private mappings
  std::uint64_t written_file_bytes = 0;                 // memory files count too
  unsigned descriptors = 256;
};

// Everything that a worker may do, as plain data.
struct Confinement {
  SyscallPolicy syscalls;
  std::vector<PathRule> paths;
  ResourceLimits limits;
};

// The optional layers that took effect.
struct Layers {
  unsigned landlock_abi = 0;
  bool namespaces = false;
};

// Applies `confinement` to this process, which must still have one thread. Throws if a mandatory
// layer cannot be applied; the process must not go on to read input then.
Layers confine(const Confinement& confinement);

// Sets no_new_privs and gives up every capability, for good.
void drop_privileges();

}  // namespace rea
