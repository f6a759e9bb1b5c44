#pragma once

// Undoes what a dexer does to the clauses of a `try`.

#include <vector>

#include "workers/jvm/decompile/method_ir.h"

namespace rea::jvm {

using Clauses = std::vector<const Clause*>;

// It repeats the start of a handler for the pieces of one `try`, and for each class that one `catch` names.
// True if any were made one again.
bool merge_equal_clauses(MethodIr& method);

// Makes `outer` follow the clause of `landing`, if that changes for no exception where it goes.
void add_hidden_clauses(Clauses& clauses, const Block* landing, const Clauses& outer);

}  // namespace rea::jvm
