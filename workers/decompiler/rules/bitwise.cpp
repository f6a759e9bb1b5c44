// Masks and shifts.

#include "workers/decompiler/ir/linear.h"
#include "workers/decompiler/rules/simplify.h"

namespace rea::decompiler {
namespace {

// The condition under which `mask` is all ones, if it is all zeros otherwise.
Node* condition_of_mask(const Node* mask) {
  return mask->op == Op::sext && mask->operand(0)->width == 1 ? mask->operand(0) : nullptr;
}

Node* and_constant(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  const Bits mask = node->operand(1)->constant;
  if ((a->possible & ~mask) == 0) return a;
  if (a->op == Op::sext && mask <= mask_of(a->operand(0)->width))
    return make.zext(make.apply_number(Op::bit_and, a->operand(0), mask), node->width);
  for (unsigned width = 8; width < node->width && node->width != 80; width *= 2) {
    if (mask == mask_of(width)) return make.zext(make.extract(a, width), node->width);
  }
  if (a->op == Op::concat && mask <= mask_of(a->operand(0)->width))
    return make.apply_number(Op::bit_and, make.zext(a->operand(0), node->width), mask);
  if (a->op == Op::bit_or || a->op == Op::bit_xor) {
    for (const std::size_t side : {0U, 1U}) {
      if ((a->operand(side)->possible & mask) == 0)
        return make.bit_and(a->operand(1 - side), node->operand(1));
    }
  }
  return nullptr;
}

Node* bitwise_with_constant(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  Node* b = node->operand(1);
  if (node->op != Op::bit_and && b->is(0)) return a;
  if (node->op == Op::bit_or && (a->possible & ~b->constant) == 0) return b;
  if (a->is_by_constant(node->op))
    return make.apply(node->op, a->operand(0), make.apply(node->op, a->operand(1), b));
  if (Node* condition = condition_of_mask(a)) {
    if (node->is_complement()) return make.sext(make.bit_not(condition), node->width);
    return make.select(condition, make.apply_number(node->op, b, ~Bits{0}),
                       make.apply_number(node->op, b, 0));
  }
  if (a->op == Op::zext && (node->op == Op::bit_and || b->constant <= mask_of(a->operand(0)->width)))
    return make.zext(make.apply_number(node->op, a->operand(0), b->constant), node->width);
  return node->op == Op::bit_and ? and_constant(make, node) : nullptr;
}

// (c ? x : 0) | (c ? 0 : y), as vector code chooses.
Node* merge_choices(Expressions& make, Node* a, Node* b) {
  if (a->op != Op::select || b->op != Op::select) return nullptr;
  const bool is_same = a->operand(0) == b->operand(0);
  if (!is_same && a->operand(0) != make.bit_not(b->operand(0))) return nullptr;
  Node* if_set = b->operand(is_same ? 1 : 2);
  Node* if_clear = b->operand(is_same ? 2 : 1);
  if (!(a->operand(1)->is(0) || if_set->is(0)) || !(a->operand(2)->is(0) || if_clear->is(0))) return nullptr;
  return make.select(a->operand(0), make.bit_or(a->operand(1), if_set), make.bit_or(a->operand(2), if_clear));
}

Node* shift_by_constant(Expressions& make, Node* node, unsigned amount) {
  Node* a = node->operand(0);
  const unsigned width = node->width;
  const unsigned inner =
      a->op >= Op::shl && a->op <= Op::ashr && a->operand(1)->is_constant() && a->operand(1)->constant < width
          ? static_cast<unsigned>(a->operand(1)->constant)
          : 0;
  if (inner > 0 && a->op == node->op)
    return make.apply_number(node->op, a->operand(0), std::min(amount + inner, width - 1));
  if (node->op == Op::shl) {
    if (a->is_by_constant(Op::mul))
      return make.apply_number(Op::mul, a->operand(0), a->operand(1)->constant << amount);
    return inner == amount ? make.apply_number(Op::bit_and, a->operand(0), ~mask_of(amount)) : nullptr;
  }
  if (node->op == Op::lshr) {
    if (a->op == Op::shl && inner == amount)
      return make.apply_number(Op::bit_and, a->operand(0), mask_of(width - amount));
    if (a->op == Op::ashr && amount == width - 1) return make.apply_number(Op::lshr, a->operand(0), amount);
    if (a->op == Op::zext && amount < a->operand(0)->width)
      return make.zext(make.apply_number(Op::lshr, a->operand(0), amount), width);
    if (a->is_by_constant(Op::udiv) && amount + bit_length(a->operand(1)->constant) <= width)
      return make.apply_number(Op::udiv, a->operand(0), a->operand(1)->constant << amount);
  }
  if (a->op == Op::concat && amount >= width / 2) {
    Node* high = make.apply_number(node->op, a->operand(1), amount - width / 2);
    return node->op == Op::lshr ? make.zext(high, width) : make.sext(high, width);
  }
  if (node->op != Op::ashr) return nullptr;
  if (a->op == Op::sext) {
    const unsigned from = a->operand(0)->width;
    return from == 1
               ? a
               : make.sext(make.apply_number(Op::ashr, a->operand(0), std::min(amount, from - 1)), width);
  }
  const unsigned kept = width - inner;
  if (a->op == Op::shl && inner > 0 && inner <= amount && kept >= 8 && is_power_of_two(kept))
    return make.apply_number(Op::ashr, make.sext(make.extract(a->operand(0), kept), width), amount - inner);
  return nullptr;
}

}  // namespace

Node* simplify_bitwise(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  Node* b = node->operand(1);
  if (a == b) return node->op == Op::bit_xor ? make.constant(node->width, 0) : a;
  if (b->is_constant()) return bitwise_with_constant(make, node);
  if (a->is_extension() && a->op == b->op && a->operand(0)->width == b->operand(0)->width)
    return make.function().make(a->op, node->width, {make.apply(node->op, a->operand(0), b->operand(0))});
  for (const auto& [one, other] : {std::pair(a, b), std::pair(b, a)}) {
    if (Node* condition = condition_of_mask(one); condition != nullptr && node->op == Op::bit_and)
      return make.select(condition, other, make.constant(node->width, 0));
    if (node->op == Op::bit_xor && one->op == Op::bit_xor) {
      if (one->operand(0) == other) return one->operand(1);
      if (one->operand(1) == other) return one->operand(0);
    }
  }
  return node->op == Op::bit_or ? merge_choices(make, a, b) : nullptr;
}

Node* simplify_shift(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  Node* amount = node->operand(1);
  if (amount->is(0)) return a;
  if (node->op == Op::ashr && a->is_never_negative()) return make.apply(Op::lshr, a, amount);
  if (amount->op == Op::zext) return make.apply(node->op, a, amount->operand(0));
  if (node->op == Op::rotl) {
    const bool is_masked = amount->op == Op::bit_and && amount->operand(1)->is(node->width - 1U);
    return is_masked ? make.apply(Op::rotl, a, amount->operand(0)) : nullptr;
  }
  if (!amount->is_constant() || amount->constant >= node->width) return nullptr;
  if (amount->width != node->width) return make.apply_number(node->op, a, amount->constant);
  return shift_by_constant(make, node, static_cast<unsigned>(amount->constant));
}

}  // namespace rea::decompiler
