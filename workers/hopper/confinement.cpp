#include "workers/hopper/confinement.h"

namespace rea {

Confinement hopper_confinement(int listener) {
  SyscallPolicy syscalls = SyscallPolicy::for_serving();
  syscalls.allow({SYS_ppoll})
      .allow_if(SYS_accept4, {{.index = 0, .value = static_cast<std::uint64_t>(listener)}});
  return {.syscalls = syscalls, .limits = {.memory_bytes = 2ULL << 30}};
}

}  // namespace rea
