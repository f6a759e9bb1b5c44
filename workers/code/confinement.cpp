#include "workers/code/confinement.h"

namespace rea {

Confinement code_confinement() {
  return {.syscalls = SyscallPolicy::for_serving().allow_threads()};
}

}  // namespace rea
