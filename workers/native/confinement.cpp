#include "workers/native/confinement.h"

namespace rea {

Confinement native_confinement() {
  return {.syscalls = SyscallPolicy::for_serving().allow_threads()};
}

}  // namespace rea
