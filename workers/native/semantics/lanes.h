#pragma once

// Vectors as lists of scalars, and the operations on one lane that instruction sets share.

#include <vector>

#include "workers/decompiler/ir/expressions.h"

namespace rea::native::lanes {

using decompiler::Expressions;
using decompiler::Node;
using decompiler::Op;

using Lanes = std::vector<Node*>;  // the lowest first
using Unary = Node* (*)(Expressions&, Node*);
using Binary = Node* (*)(Expressions&, Node*, Node*);

enum class Sign : std::uint8_t { as_unsigned, as_signed };

Lanes split(Expressions& ir, Node* whole, unsigned lane_width);
Lanes slice(const Lanes& all, std::size_t from, std::size_t count);
Lanes joined(Lanes low, const Lanes& high);
Lanes interleaved(const Lanes& even, const Lanes& odd);
Lanes each(Expressions& ir, Unary operation, Lanes a);
Lanes each(Expressions& ir, Binary operation, Lanes a, const Lanes& b);
// Of lanes 0 and 1, 2 and 3, and so on.
Lanes pairwise(Expressions& ir, Binary operation, const Lanes& all);
// The lane of `whole` that `index` names, modulo their number.
Node* pick(Expressions& ir, Node* whole, Node* index, unsigned lane_width);
// As many bytes as `block` has, from number `start` of `block` followed by `above`. Zeros lie beyond both
// ends.
Node* bytes_from(Expressions& ir, Node* block, Node* above, int start);

Node* extend(Expressions& ir, Node* a, unsigned width, Sign sign);
// The nearest number that `width` bits can hold.
Node* saturate(Expressions& ir, Node* a, unsigned width, Sign from, Sign to);
// By any amount: past the width, all bits are shifted out.
Node* shift_far(Expressions& ir, Op op, Node* a, Node* amount);
Node* rounded(Expressions& ir, Node* a, decompiler::Rounding rounding);
Node* bit_at(Expressions& ir, Node* a, unsigned number);
Node* absolute(Expressions& ir, Node* a);
// Not counting the sign itself.
Node* leading_sign_bits(Expressions& ir, Node* a);
// The bits of `a` where `mask` is set, and those of `b` elsewhere.
Node* blend(Expressions& ir, Node* mask, Node* a, Node* b);

template <Op Operation>
Node* unary(Expressions& ir, Node* a) {
  return ir.apply(Operation, a);
}

// A comparison gives a lane of ones or of zeros.
template <Op Operation>
Node* binary(Expressions& ir, Node* a, Node* b) {
  return ir.sext(ir.apply(Operation, a, b), a->width);
}

template <Binary Operation>
Node* swapped(Expressions& ir, Node* a, Node* b) {
  return Operation(ir, b, a);
}

template <Op Less>
Node* minimum(Expressions& ir, Node* a, Node* b) {
  return ir.select(ir.apply(Less, a, b), a, b);
}

template <Op Less>
Node* maximum(Expressions& ir, Node* a, Node* b) {
  return ir.select(ir.apply(Less, b, a), a, b);
}

inline Node* inverted(Expressions& ir, Node* a) {
  return ir.bit_not(a);
}

inline Node* negated(Expressions& ir, Node* a) {
  return ir.negate(a);
}

template <Op Shift>
Node* shifted(Expressions& ir, Node* a, Node* amount) {
  return shift_far(ir, Shift, a, amount);
}

// To the right by at least 1, with halves rounded up.
template <Op Shift>
Node* shifted_and_rounded(Expressions& ir, Node* a, Node* amount) {
  Node* half = ir.apply_number(Op::bit_and, shift_far(ir, Shift, a, ir.plus(amount, -1)), 1);
  return ir.add(shift_far(ir, Shift, a, amount), half);
}

inline Node* and_not(Expressions& ir, Node* a, Node* b) {
  return ir.bit_and(a, ir.bit_not(b));
}

template <Op Less>
Node* distance(Expressions& ir, Node* a, Node* b) {
  Node* is_less = ir.apply(Less, a, b);
  Node* upwards = ir.sub(b, a);
  return ir.select(is_less, upwards, ir.sub(a, b));
}

// In twice the width.
Node* widened(Expressions& ir, Op op, Node* a, Node* b, Sign sign);

template <Op Operation, Sign Signed>
Node* saturating(Expressions& ir, Node* a, Node* b) {
  return saturate(ir, widened(ir, Operation, a, b, Signed), a->width, Sign::as_signed, Signed);
}

template <Sign Signed>
Node* high_product(Expressions& ir, Node* a, Node* b) {
  return ir.extract(widened(ir, Op::mul, a, b, Signed), a->width, a->width);
}

// (a + b + Bias) / 2, without overflow.
template <Sign Signed, int Bias>
Node* average(Expressions& ir, Node* a, Node* b) {
  Node* sum = ir.plus(widened(ir, Op::add, a, b, Signed), Bias);
  return ir.extract(ir.apply_number(Op::lshr, sum, 1), a->width);
}

}  // namespace rea::native::lanes
