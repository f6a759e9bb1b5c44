#include "workers/content/confinement.h"

#include <cerrno>

namespace rea {

Confinement content_confinement() {
  SyscallPolicy syscalls = SyscallPolicy::for_serving();
  syscalls.refuse({SYS_sysinfo}, ENOSYS);  // glibc's qsort, called by OpenSSL, asks how much memory there is
  return {.syscalls = std::move(syscalls)};
}

}  // namespace rea
