#pragma once

// The passes over SSA form. Those that return a bool say whether they changed anything, and then need a
// tidy().

#include "workers/decompiler/ir/function.h"

namespace rea::decompiler {

// Orders the blocks, propagates values, and drops dead code and needless blocks.
void tidy(Function& function);
// Makes each value only as wide as is needed, and takes vectors apart.
void narrow(Function& function);
// Everything that does not depend on the front end, in order.
void optimize(Function& function);

bool replace_redundant_phis(Function& function);
bool simplify_control_flow(Function& function);
// One round of narrow().
bool narrow_values(Function& function);
// Makes one move or fill of a run of stores. It must come before narrow(), which takes them apart.
bool recover_copies(Function& function);
// Joins tests of one value, and a table's bounds check, into one dispatch.
bool recover_switches(Function& function);
// Gives a loop back the counter that the compiler turned into pointers.
bool recover_counters(Function& function);
// Turns `if (c) do … while (c)` back into `while (c) …`.
bool unrotate_loops(Function& function);
// Lets each path return its own value.
bool split_returns(Function& function);

}  // namespace rea::decompiler
