#pragma once

// Functions that compilers call by rules of their own. Taken for ordinary ones, they would seem to wipe the
// registers that hold their callers' variables and results.

#include <optional>

#include "workers/native/decompile/calling_convention.h"
#include "workers/native/program.h"

namespace rea::native {

// For Microsoft's stack guard checks and Go's write barriers. Their calls are still shown.
std::optional<Signature> helper_signature(const Program& program, Address target,
                                          const CallingConvention& convention);

// These keep every register and do nothing that the source asked for. Only an import, or a function that
// just returns, is trusted to be what it is called, or a program could hide its own code behind such a name.
bool is_instrumentation(const Program& program, Address target, std::string_view name);

// Whether it is called only when the stack is short or smashed.
bool is_stack_check(const Program& program, Address target, bool is_go);

// The register through which one of Linux's retpolines jumps.
std::optional<unsigned> retpoline_register(std::string_view name);

// Go's panics end in a deliberate fault, so their code seems to return.
bool is_go_panic(std::string_view name);

// Go clears and copies memory by calling into the middle of these unrolled loops.
bool is_in_duffs_device(const Program& program, Address target);

}  // namespace rea::native
