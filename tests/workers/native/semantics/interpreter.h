#pragma once

#include <optional>
#include <string>

#include "tests/workers/native/semantics/processors.h"

namespace rea::native {

// Lifts the path that control takes from `start` to code_end, and runs its IR. With `folds`, registers start
// as constants, so the work falls to the builder. Nothing if it divides by zero, or the quotient overflows.
// Throws if it meets an intrinsic, or IR that is ill-formed or otherwise undefined.
std::optional<MachineState> interpret(Machine machine, Semantics& semantics, std::string_view code,
                                      Address start, const MachineState& state, bool folds);

// Of 0 bits if the machine has no such variable.
Variable variable_of(Machine machine, unsigned number);

// Whether the widths of a node and of its operands are as op.h says.
bool is_well_formed(const Node& node, unsigned address_width);

}  // namespace rea::native
