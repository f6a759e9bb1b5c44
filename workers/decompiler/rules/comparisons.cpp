// Comparisons of integers. Against a constant the usual form is strict: x < 10, or 9 < x.

#include "workers/decompiler/ir/linear.h"
#include "workers/decompiler/ir/possible_bits.h"
#include "workers/decompiler/rules/simplify.h"

namespace rea::decompiler {
namespace {

bool is_signed_order(Op op) {
  return op == Op::slt || op == Op::sle;
}

Op as_unsigned_order(Op op) {
  return op == Op::slt ? Op::ult : op == Op::sle ? Op::ule : op;
}

Node* compare_narrower(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  Node* b = node->operand(1);
  unsigned width = 0;
  for (const Node* side : {a, b}) {
    if (!side->is_extension() && !side->is_constant()) return nullptr;
    if (side->is_extension()) width = std::max<unsigned>({width, side->operand(0)->width, 8});
  }
  if (width >= a->width) return nullptr;
  Node* left = unsigned_in(make, a, width);
  Node* right = unsigned_in(make, b, width);
  if (left != nullptr && right != nullptr) return make.apply(as_unsigned_order(node->op), left, right);
  left = signed_in(make, a, width);
  right = signed_in(make, b, width);
  return left != nullptr && right != nullptr ? make.apply(node->op, left, right) : nullptr;
}

// A value that has only two states is compared in each.
Node* compare_each_choice(Expressions& make, Node* node) {
  for (const std::size_t side : {0U, 1U}) {
    const Node* choice = node->operand(side);
    if (!node->operand(1 - side)->is_constant()) continue;
    const auto with = [&](Node* value) {
      Operands operands = node->operands;
      operands[side] = value;
      return make.function().make(node->op, 1, operands);
    };
    if (choice->is_extension() && choice->operand(0)->width == 1) {
      Node* if_set = with(make.constant(choice->width, choice->op == Op::zext ? 1 : ~Bits{0}));
      return make.select(choice->operand(0), if_set, with(make.constant(choice->width, 0)));
    }
    if (choice->op == Op::select && choice->operand(1)->is_constant() && choice->operand(2)->is_constant()) {
      Node* if_set = with(choice->operand(1));
      return make.select(choice->operand(0), if_set, with(choice->operand(2)));
    }
  }
  return nullptr;
}

Node* equality_with_constant(Expressions& make, Op op, Node* a, Node* b) {
  if ((b->constant & ~a->possible) != 0) return make.truth(op == Op::ne);
  // A loop's counter is better tested after its step, as the code has it.
  if (a->is_by_constant(Op::add) && a->operand(0)->op != Op::phi)
    return make.apply(op, a->operand(0), make.sub(b, a->operand(1)));
  if (a->is_by_constant(Op::bit_xor)) return make.apply(op, a->operand(0), make.bit_xor(b, a->operand(1)));
  if (b->constant == a->possible && is_power_of_two(b->constant))
    return make.apply_number(op == Op::eq ? Op::ne : Op::eq, a, 0);
  if (!b->is(0)) return nullptr;
  if (a->op == Op::sub || a->op == Op::bit_xor) return make.apply(op, a->operand(0), a->operand(1));
  const bool is_top_bit = (a->op == Op::bit_and && a->operand(1)->is(sign_bit(a->width))) ||
                          ((a->op == Op::lshr || a->op == Op::ashr) && a->operand(1)->is(a->width - 1U));
  if (is_top_bit)
    return op == Op::ne ? make.is_negative(a->operand(0)) : make.bit_not(make.is_negative(a->operand(0)));
  if (a->is_by_constant(Op::shl) && a->operand(0)->is_extension() &&
      a->operand(0)->operand(0)->width + a->operand(1)->constant <= a->width)
    return make.apply(op, a->operand(0), b);
  return nullptr;
}

Node* simplify_equality(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  Node* b = node->operand(1);
  if (a->width == 1) return node->op == Op::ne ? make.bit_xor(a, b) : make.bit_not(make.bit_xor(a, b));
  if (b->is_constant()) return equality_with_constant(make, node->op, a, b);
  for (const auto& [sum, other] : {std::pair(a, b), std::pair(b, a)}) {
    if (sum->op != Op::add) continue;
    if (sum->operand(0) == other) return make.apply_number(node->op, sum->operand(1), 0);
    if (sum->operand(1) == other) return make.apply_number(node->op, sum->operand(0), 0);
  }
  const auto split = [](Node* value) {
    return value->is_by_constant(Op::add) ? std::pair(value->operand(0), value->operand(1)->constant)
                                          : std::pair(value, Bits{0});
  };
  if (split(a).first == split(b).first) return make.truth(node->op == Op::ne);
  if (a->op == Op::address && b->op == Op::address) return make.truth(node->op == Op::ne);
  return nullptr;
}

Node* simplify_order(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  Node* b = node->operand(1);
  const bool is_signed = is_signed_order(node->op);
  if (is_signed && a->is_never_negative() && b->is_never_negative() && a->is_constant() != b->is_constant() &&
      (a->is(0) || b->is(0)))
    return make.apply(as_unsigned_order(node->op), a, b);
  const Bits least = is_signed ? sign_bit(a->width) : 0;
  const Op strict = is_signed ? Op::slt : Op::ult;
  if (node->op != strict) {
    if (a->is(least) || b->is(least - 1)) return make.truth(true);
    if (b->is_constant()) return make.apply(strict, a, make.plus(b, 1));
    return a->is_constant() ? make.apply(strict, make.plus(a, -1), b) : nullptr;
  }
  if (b->is(least) || a->is(least - 1)) return make.truth(false);
  if (is_signed) return a->is_all_ones() && b->is_never_negative() ? make.truth(true) : nullptr;
  if (b->is_constant() && a->possible < b->constant) return make.truth(true);
  if (a->is_constant() && b->possible <= a->constant) return make.truth(false);
  if (b->is(1)) return make.is_zero(a);
  return a->is(0) ? make.apply_number(Op::ne, b, 0) : nullptr;
}

}  // namespace

Node* simplify_comparison(Expressions& make, Node* node) {
  if (node->operand(0) == node->operand(1))
    return make.truth(node->op == Op::eq || node->op == Op::ule || node->op == Op::sle);
  if (Node* simpler = compare_each_choice(make, node)) return simpler;
  if (Node* simpler = compare_narrower(make, node)) return simpler;
  return node->op <= Op::ne ? simplify_equality(make, node) : simplify_order(make, node);
}

}  // namespace rea::decompiler
