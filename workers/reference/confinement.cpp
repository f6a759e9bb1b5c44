#include "workers/reference/confinement.h"

namespace rea {

Confinement reference_confinement(int root) {
  SyscallPolicy syscalls = SyscallPolicy::for_serving();
  syscalls.allow_opening_granted_paths().allow({SYS_readlinkat});

  // libgit2 works by path. Landlock decides what it can open.
  syscalls.allow({SYS_openat, SYS_newfstatat, SYS_faccessat, SYS_faccessat2, SYS_getuid, SYS_geteuid});
#ifdef SYS_access
  syscalls.allow({SYS_access, SYS_readlink});
#endif
  return {.syscalls = syscalls, .paths = {{root, PathAccess::read}}, .limits = {.memory_bytes = 2ULL << 30}};
}

}  // namespace rea
