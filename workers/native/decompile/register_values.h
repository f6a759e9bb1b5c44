#pragma once

// What can be told of a register's value where a call or a return might use it.

#include "workers/decompiler/ir/rewrite.h"
#include "workers/native/decompile/routine.h"

namespace rea::native {

// The values that reach `value` through phis, each without what was put around its low part.
std::vector<Node*> sources_of(ir::Function& code, Node* value);

// For a `result` of a call, what its callee is known to give there; null if it gives nothing there or is
// unknown.
const Passed* promised_result(const Routine& routine, const Node* result);
// Whether nobody meant the value to be in a register: what a call or the caller happened to leave.
bool is_leftover(const Routine& routine, const Node* source);

// How many of a register's low bits someone meant to set. `demanded` tells of the parameters.
unsigned meant_width(Routine& routine, Node* value, const ir::NodeMap<ir::Bits>& demanded);

}  // namespace rea::native
