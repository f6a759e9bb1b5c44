#include "workers/native/semantics/semantics.h"

#include "workers/native/semantics/arm64/lifter.h"
#include "workers/native/semantics/x86/lifter.h"

namespace rea::native {

std::unique_ptr<Semantics> make_semantics(Machine machine) {
  switch (machine) {
    case Machine::x86:
    case Machine::x86_64: return x86::semantics_for(machine);
    case Machine::arm64: return arm64::semantics();
    default: return nullptr;
  }
}

}  // namespace rea::native
