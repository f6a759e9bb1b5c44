#include "workers/decompiler/rules/simplify.h"

namespace rea::decompiler {
namespace {

Node* simplify_float(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  switch (node->op) {
    case Op::fneg: return a->op == Op::fneg ? a->operand(0) : nullptr;
    case Op::signed_to_float:
      if (a->op == Op::zext) return make.function().make(Op::unsigned_to_float, node->width, a->operands);
      return a->op == Op::sext && a->operand(0)->width > 1
                 ? make.function().make(node->op, node->width, a->operands)
                 : nullptr;
    case Op::float_to_float:
      // Widening loses nothing.
      if (a->op == Op::float_to_float && a->operand(0)->width < a->width)
        return make.function().make(node->op, node->width, a->operands);
      return a->width == node->width ? a : nullptr;
    default: return nullptr;
  }
}

}  // namespace

Node* simplify(Function& function, Node* node) {
  if (is_leaf(node->op) || node->op == Op::result) return nullptr;
  Expressions make(function);
  if (node->possible == 0) return make.constant(node->width, 0);
  if (Node* quotient = recover_division(make, node)) return quotient;
  if (node->op <= Op::srem) return simplify_arithmetic(make, node);
  if (node->op <= Op::bit_xor)
    return node->width == 1 ? simplify_logic(make, node) : simplify_bitwise(make, node);
  if (node->op <= Op::rotl) return simplify_shift(make, node);
  if (node->op <= Op::bit_reverse) return nullptr;
  if (node->op <= Op::sle) return simplify_comparison(make, node);
  if (node->op == Op::select) return simplify_select(make, node);
  return node->op <= Op::concat ? simplify_width(make, node) : simplify_float(make, node);
}

Node* unsigned_in(Expressions& make, Node* value, unsigned width) {
  const bool is_plain = value->is_constant() || value->op == Op::zext;
  return is_plain && value->possible <= mask_of(width) ? make.extract(value, width) : nullptr;
}

Node* signed_in(Expressions& make, Node* value, unsigned width) {
  const bool fits = value->is_constant()
                        ? as_signed(value->constant, width) == as_signed(value->constant, value->width)
                        : (value->op == Op::sext && value->operand(0)->width <= width) ||
                              (value->op == Op::zext && value->possible < sign_bit(width));
  return fits ? make.extract(value, width) : nullptr;
}

}  // namespace rea::decompiler
