#include "workers/native/semantics/lanes.h"

#include <bit>

namespace rea::native::lanes {

using decompiler::Bits;

Lanes split(Expressions& ir, Node* whole, unsigned lane_width) {
  Lanes parts(whole->width / lane_width);
  for (unsigned index = 0; index < parts.size(); ++index)
    parts[index] = ir.extract(whole, lane_width, index * lane_width);
  return parts;
}

Lanes slice(const Lanes& all, std::size_t from, std::size_t count) {
  const auto part = std::span(all).subspan(from, count);
  return {part.begin(), part.end()};
}

Lanes joined(Lanes low, const Lanes& high) {
  low.insert(low.end(), high.begin(), high.end());
  return low;
}

Lanes interleaved(const Lanes& even, const Lanes& odd) {
  Lanes all;
  for (std::size_t index = 0; index < even.size(); ++index) all.insert(all.end(), {even[index], odd[index]});
  return all;
}

Lanes each(Expressions& ir, Unary operation, Lanes a) {
  for (Node*& lane : a) lane = operation(ir, lane);
  return a;
}

Lanes each(Expressions& ir, Binary operation, Lanes a, const Lanes& b) {
  for (std::size_t index = 0; index < a.size(); ++index) a[index] = operation(ir, a[index], b[index]);
  return a;
}

Lanes pairwise(Expressions& ir, Binary operation, const Lanes& all) {
  Lanes results(all.size() / 2);
  for (std::size_t index = 0; index < results.size(); ++index)
    results[index] = operation(ir, all[2 * index], all[2 * index + 1]);
  return results;
}

Node* pick(Expressions& ir, Node* whole, Node* index, unsigned lane_width) {
  Node* wrapped = ir.apply_number(Op::bit_and, index, whole->width / lane_width - 1);
  return ir.extract(ir.apply(Op::lshr, whole, ir.apply_number(Op::mul, wrapped, lane_width)), lane_width);
}

Node* bytes_from(Expressions& ir, Node* block, Node* above, int start) {
  const unsigned lane_width = 8U << std::countr_zero(static_cast<unsigned>(start) | 8U);
  const Lanes low = split(ir, block, lane_width);
  const Lanes all = joined(low, split(ir, above, lane_width));
  Lanes result(low.size());
  int index = start / static_cast<int>(lane_width / 8);
  for (Node*& lane : result) {
    lane = index >= 0 && index < std::ssize(all) ? all[static_cast<std::size_t>(index)]
                                                 : ir.constant(lane_width, 0);
    ++index;
  }
  return ir.pack(result);
}

Node* extend(Expressions& ir, Node* a, unsigned width, Sign sign) {
  return sign == Sign::as_signed ? ir.sext(a, width) : ir.zext(a, width);
}

Node* widened(Expressions& ir, Op op, Node* a, Node* b, Sign sign) {
  Node* left = extend(ir, a, a->width * 2U, sign);
  return ir.apply(op, left, extend(ir, b, left->width, sign));
}

Node* saturate(Expressions& ir, Node* a, unsigned width, Sign from, Sign to) {
  const Bits greatest = decompiler::mask_of(to == Sign::as_signed ? width - 1 : width);
  const Bits least = to == Sign::as_signed ? ~greatest : 0;
  Node* is_above = ir.apply(from == Sign::as_signed ? Op::slt : Op::ult, ir.constant(a->width, greatest), a);
  Node* cut = ir.extract(a, width);
  Node* capped = ir.select(is_above, ir.constant(width, greatest), cut);
  if (from == Sign::as_unsigned) return capped;
  Node* is_below = ir.apply_number(Op::slt, a, least);
  return ir.select(is_below, ir.constant(width, least), capped);
}

Node* shift_far(Expressions& ir, Op op, Node* a, Node* amount) {
  const unsigned last = a->width - 1U;
  Node* beyond = op == Op::ashr ? ir.apply_number(op, a, last) : ir.constant(a->width, 0);
  if (amount->is_constant())
    return amount->constant > last ? beyond : ir.apply_number(op, a, amount->constant);
  Node* within = ir.apply(op, a, ir.apply_number(Op::bit_and, amount, last));
  return ir.select(ir.apply_number(Op::ule, amount, last), within, beyond);
}

Node* rounded(Expressions& ir, Node* a, decompiler::Rounding rounding) {
  return ir.function().make(Op::fround, a->width, {a}, static_cast<Bits>(rounding));
}

Node* bit_at(Expressions& ir, Node* a, unsigned number) {
  if (number + 1 == a->width) return ir.is_negative(a);
  return ir.apply_number(Op::ne, ir.apply_number(Op::bit_and, a, Bits{1} << number), 0);
}

Node* absolute(Expressions& ir, Node* a) {
  Node* negated = ir.negate(a);
  return ir.select(ir.is_negative(a), negated, a);
}

Node* leading_sign_bits(Expressions& ir, Node* a) {
  Node* unlike_sign = ir.bit_xor(a, ir.apply_number(Op::ashr, a, a->width - 1U));
  return ir.plus(ir.apply(Op::leading_zeros, unlike_sign), -1);
}

Node* blend(Expressions& ir, Node* mask, Node* a, Node* b) {
  Node* chosen = ir.bit_and(a, mask);
  return ir.bit_or(chosen, and_not(ir, b, mask));
}

}  // namespace rea::native::lanes
