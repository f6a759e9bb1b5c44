#include "workers/decompiler/passes/demand.h"

#include <ranges>

namespace rea::decompiler {
namespace {

// Of one operand, when `wanted` of the result are.
Bits demand_on(const Node* node, std::size_t index, Bits wanted) {
  const Bits all = ~Bits{0};
  const unsigned width = node->operand(index)->width;
  if (is_effect(node->op) && node->op != Op::phi) return all;
  if (wanted == 0) return 0;
  const Node* other = node->operands.size() == 2 ? node->operand(1 - index) : nullptr;
  const bool has_constant = other != nullptr && other->is_constant();
  const bool has_amount = has_constant && other->constant < width;
  switch (node->op) {
    // Rounded up, or a shift in a loop would add one bit a round.
    case Op::phi: return mask_of(width_for(wanted));
    case Op::add:
    case Op::sub:
    case Op::mul: return mask_of(bit_length(wanted));
    case Op::bit_and: return has_constant ? wanted & other->constant : wanted;
    case Op::bit_or: return has_constant ? wanted & ~other->constant : wanted;
    case Op::bit_xor:
    case Op::zext: return wanted;
    case Op::shl:
      if (index == 1) return all;
      return has_amount ? wanted >> other->constant : mask_of(bit_length(wanted));
    case Op::lshr:
    case Op::ashr:
      if (index == 1 || !has_amount) return all;
      return wanted << other->constant |
             (node->op == Op::ashr && bit_length(wanted) + other->constant > width ? sign_bit(width) : 0);
    case Op::select: return index == 0 ? all : wanted;
    case Op::sext: return wanted > mask_of(width) ? wanted | sign_bit(width) : wanted;
    case Op::extract: return wanted << node->constant;
    case Op::concat: return wanted >> (index * width);
    default: return all;
  }
}

}  // namespace

NodeMap<Bits> demanded_bits(Function& function, const std::vector<Node*>& live) {
  NodeMap<Bits> demanded(function);
  for (const Block* block : function.blocks) {
    for (const Node* value : block->values) demanded[value] = mask_of(value->width);
  }
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    function.spend(live.size());
    for (const Node* node : live | std::views::reverse) {
      for (std::size_t index = 0; index < node->operands.size(); ++index) {
        const Node* operand = node->operand(index);
        const Bits more =
            demand_on(node, index, demanded[node]) & mask_of(operand->width) & ~demanded[operand];
        demanded[operand] |= more;
        has_changed |= more != 0 && node->op == Op::phi;
      }
    }
  }
  return demanded;
}

}  // namespace rea::decompiler
