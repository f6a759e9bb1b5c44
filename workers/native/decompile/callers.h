#pragma once

#include "workers/native/decompile/routine.h"

namespace rea::native {

// What the code after each call of a function does with the result registers.
struct ResultUse {
  ir::Bits read = 0;
  bool is_never_read = false;  // by any caller there is, for certain
};

ResultUse result_use(const Routine& callee, Semantics& semantics);

// How many integer registers are set for a call of `target`, at the median of the first few calls that set
// any.
std::size_t count_usual_arguments(const Program& program, Address target, const CallingConvention& convention,
                                  Semantics& semantics, std::size_t thread);

}  // namespace rea::native
