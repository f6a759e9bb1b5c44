#pragma once

// Changes to the graph of a function that has left SSA form, which make it easier to structure.

#include "workers/decompiler/structure/variables.h"

namespace rea::decompiler {

// Moves loop tests to the head where they hold on entry, drops empty blocks, and joins conditions with && and
// ||.
void prepare_flow(Function& function, const Variables& variables);

// Whether a block ends the function, and is short enough to be repeated rather than jumped to.
bool is_short_ending(const Block* block);
// Gives `from` a copy of its successor `block`.
void duplicate_for(Function& function, Block* from, Block* block);

Node* negation(Function& function, Node* condition);

}  // namespace rea::decompiler
