#include "workers/apple/confinement.h"

#include <cerrno>

namespace rea {

constexpr ResourceLimits limits{.memory_bytes = 1ULL << 30};

Confinement apple_confinement() {
  SyscallPolicy syscalls = SyscallPolicy::for_serving();
  // To learn how swift-demangle ended. OpenSSL sorts with qsort, which asks the size of memory.
  syscalls.allow({SYS_wait4, SYS_sysinfo});
  return {.syscalls = syscalls, .limits = limits};
}

Confinement swift_demangler_confinement(std::vector<PathRule> program_files) {
  SyscallPolicy syscalls = SyscallPolicy::for_serving().allow_starting_a_program();
  // The loader finds the toolchain's libraries from the program's own path; LLVM sets up crash handlers.
  syscalls.allow({SYS_readlinkat, SYS_rt_sigaction, SYS_sigaltstack}).refuse({SYS_ioctl}, ENOTTY);
#ifdef SYS_readlink
  syscalls.allow({SYS_readlink});
#endif
  return {.syscalls = syscalls, .paths = std::move(program_files), .limits = limits};
}

}  // namespace rea
