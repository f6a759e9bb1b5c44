#pragma once

#include "workers/decompiler/ir/rewrite.h"

namespace rea::decompiler {

// Decides which values get a name, and fills each block's assignments with those and with its other
// statements. The rest are written out where they are used. Gives the block that sets each named value; null
// for the others. Each edge into a block with phis must be its source's only one.
NodeMap<Block*> schedule(Function& function, const std::vector<Node*>& live);

}  // namespace rea::decompiler
