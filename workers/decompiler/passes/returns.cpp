#include <algorithm>
#include <map>

#include "workers/decompiler/ir/graph.h"
#include "workers/decompiler/ir/rewrite.h"
#include "workers/decompiler/passes/passes.h"

namespace rea::decompiler {
namespace {

bool only_returns_phis(const Block* block) {
  const auto is_plain = [](const Node* value) {
    if (value->is_by_constant(Op::bit_and)) value = value->operand(0);
    if (value->is_extension() || value->is_truncation()) value = value->operand(0);
    return value->op == Op::phi || is_leaf(value->op);
  };
  return block->exit == Exit::give_back && block->effects.empty() && !block->phis.empty() &&
         std::ranges::all_of(block->values, is_plain);
}

}  // namespace

bool split_returns(Function& function) {
  const auto found = std::ranges::find_if(function.blocks, only_returns_phis);
  if (found == function.blocks.end()) return false;
  Block* shared = *found;
  // Paths that return the same stay together, so that their conditions can be joined.
  std::map<Operands, Block*> by_values;
  for (Block* from : std::vector(shared->predecessors)) {
    function.spend(shared->predecessors.size());
    Operands values;
    for (Node* value : shared->values) {
      values.push_back(substitute(function, value, [&](const Node* node) {
        return node->op == Op::phi && node->block == shared ? incoming(node, from) : nullptr;
      }));
    }
    Block*& own = by_values[values];
    if (own == nullptr) {
      own = function.add_block(shared->start);
      own->exit = Exit::give_back;
      own->exit_origin = shared->exit_origin;
      own->values = values;
    }
    redirect(from, shared, own);
  }
  return true;
}

}  // namespace rea::decompiler
