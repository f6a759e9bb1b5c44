#include "workers/decompiler/ir/builder.h"

namespace rea::decompiler {

Node* Builder::value_in(Block* block, Variable variable) {
  Node*& value = values_[key(block, variable)];
  if (value != nullptr) return value;
  if (block == function().blocks.front())
    return value = function().intern(Op::parameter, variable.width, {}, variable.number);
  value = block->phis.emplace_back(function().make_effect(block, Op::phi, variable.width));
  open_phis_.emplace_back(value, variable);
  return value;
}

// Blocks with one predecessor need no phi, so it passes over them.
Node* Builder::value_leaving(Block* block, Variable variable) {
  boost::container::small_vector<Block*, 16> passed;
  while (block->predecessors.size() == 1 && !values_.contains(key(block, variable))) {
    function().spend(1);
    passed.push_back(block);
    block = block->predecessors.front();
  }
  Node* value = value_in(block, variable);
  for (const Block* each : passed) values_[key(each, variable)] = value;
  return value;
}

Node* Builder::effect(Op op, unsigned width, Operands operands, Bits constant) {
  return block_->effects.emplace_back(
      function().make_effect(block_, op, width, std::move(operands), constant));
}

Node* Builder::intrinsic(std::string_view name, Operands inputs) {
  return effect(Op::intrinsic, 0, std::move(inputs), function().name_number(name));
}

void Builder::finish() {
  while (!open_phis_.empty()) {
    const auto [phi, variable] = open_phis_.back();
    open_phis_.pop_back();
    for (Block* predecessor : phi->block->predecessors)
      phi->operands.push_back(value_leaving(predecessor, variable));
  }
}

}  // namespace rea::decompiler
