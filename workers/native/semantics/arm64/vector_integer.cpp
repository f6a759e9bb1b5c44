// Integer and bitwise operations on vectors whose lanes keep their width.

#include "workers/native/semantics/arm64/lifter.h"

namespace rea::native::arm64 {
namespace {

template <Op Operation>
Node* with_inverse(Expressions& ir, Node* a, Node* b) {
  return ir.apply(Operation, a, ir.bit_not(b));
}

// With an immediate, the destination is also the source.
void combine_bits(Lifter& x, lanes::Binary operation) {
  Node* a = x.read(x.statement.count - 2U);
  x.write(0, operation(x, a, x.last().is_vector() ? x.read(2) : x.pack(x.read_like_first(x[1]))));
}

void exclusive_or(Lifter& x) {
  if (x[1].number == x[2].number) return x.write(0, x.constant(128, 0));
  combine_bits(x, lanes::binary<Op::bit_xor>);
}

void invert_bits(Lifter& x) {
  x.write(0, x.bit_not(x.read(1)));
}

// The arguments number the operands.
void blend_bits(Lifter& x, unsigned mask, unsigned where_set, unsigned where_clear) {
  const Lanes operands{x.read(mask), x.read(where_set), x.read(where_clear)};
  x.write(0, lanes::blend(x, operands[0], operands[1], operands[2]));
}

// eor3 and bcax.
void exclusive_or_with_pair(Lifter& x, lanes::Binary operation) {
  const Lanes operands{x.read(1), x.read(2), x.read(3)};
  x.write(0, x.bit_xor(operands[0], operation(x, operands[1], operands[2])));
}

Node* share_bits(Expressions& ir, Node* a, Node* b) {
  return ir.sext(ir.apply_number(Op::ne, ir.bit_and(a, b), 0), a->width);
}

void accumulate_lanes(Lifter& x, lanes::Binary accumulate, lanes::Binary operation) {
  const Lanes a = x.read_lanes(x[1]);
  const Lanes terms = lanes::each(x, operation, a, x.read_like_first(x[2]));
  x.write_lanes(lanes::each(x, accumulate, x.read_lanes(x[0]), terms));
}

// By the signed low byte of `b`: to the right if it is negative.
template <Op Right>
Node* shifted_either_way(Expressions& ir, Node* a, Node* b) {
  Node* amount = ir.extract(b, 8);
  Node* left = lanes::shift_far(ir, Op::shl, a, amount);
  Node* right = lanes::shift_far(ir, Right, a, ir.negate(amount));
  return ir.select(ir.is_negative(amount), right, left);
}

void shift_and_insert(Lifter& x, Op op) {
  Node* amount = x.constant(8, x.number(2));
  Node* mask = lanes::shift_far(x, op, x.constant(x.width(), ~Bits{0}), amount);
  Lanes result = x.read_lanes(x[0]);
  const Lanes from = x.read_lanes(x[1]);
  for (std::size_t index = 0; index < result.size(); ++index) {
    Node* kept = lanes::and_not(x, result[index], mask);
    result[index] = x.bit_or(kept, lanes::shift_far(x, op, from[index], amount));
  }
  x.write_lanes(result);
}

template <Sign Signed>
Node* halved_difference(Expressions& ir, Node* a, Node* b) {
  return ir.extract(ir.apply_number(Op::lshr, lanes::widened(ir, Op::sub, a, b, Signed), 1), a->width);
}

}  // namespace

void change_lanes(Lifter& x, lanes::Unary operation) {
  x.write_lanes(lanes::each(x, operation, x.read_lanes(x[1])));
}

void combine_lanes(Lifter& x, lanes::Binary operation) {
  const Lanes a = x.read_lanes(x[1]);
  x.write_lanes(lanes::each(x, operation, a, x.read_like_first(x[2])));
}

void combine_neighbours(Lifter& x, lanes::Binary operation) {
  Lanes all = x.read_lanes(x[1]);
  if (x.statement.count == 3) all = lanes::joined(all, x.read_lanes(x[2]));
  while (all.size() > x[0].lane_count) all = lanes::pairwise(x, operation, all);
  x.write_lanes(all);
}

void add_vector_integer_rules(Rules<Lifter>& rules) {
  using namespace lanes;
  using enum Sign;
  rules.add<combine_bits, binary<Op::bit_and>>("and");
  rules.add<combine_bits, binary<Op::bit_or>>("orr");
  rules.add<combine_bits, with_inverse<Op::bit_and>>("bic");
  rules.add<combine_bits, with_inverse<Op::bit_or>>("orn");
  rules.add<exclusive_or>("eor");
  rules.add<invert_bits>("mvn");
  rules.add<blend_bits, 0U, 1U, 2U>("bsl");
  rules.add<blend_bits, 2U, 1U, 0U>("bit");
  rules.add<blend_bits, 2U, 0U, 1U>("bif");
  rules.add<exclusive_or_with_pair, binary<Op::bit_xor>>("eor3");
  rules.add<exclusive_or_with_pair, and_not>("bcax");
  rules.add<change_lanes, negated>("neg");
  rules.add<change_lanes, absolute>("abs");
  rules.add<change_lanes, unary<Op::popcount>>("cnt");
  rules.add<change_lanes, unary<Op::leading_zeros>>("clz");
  rules.add<change_lanes, leading_sign_bits>("cls");
  rules.add<change_lanes, unary<Op::bit_reverse>>("rbit");
  rules.add<combine_lanes, binary<Op::add>>("add");
  rules.add<combine_lanes, binary<Op::sub>>("sub");
  rules.add<combine_lanes, binary<Op::mul>>("mul");
  rules.add<combine_lanes, saturating<Op::add, as_signed>>("sqadd");
  rules.add<combine_lanes, saturating<Op::add, as_unsigned>>("uqadd");
  rules.add<combine_lanes, saturating<Op::sub, as_signed>>("sqsub");
  rules.add<combine_lanes, saturating<Op::sub, as_unsigned>>("uqsub");
  rules.add<combine_lanes, average<as_signed, 0>>("shadd");
  rules.add<combine_lanes, average<as_unsigned, 0>>("uhadd");
  rules.add<combine_lanes, average<as_signed, 1>>("srhadd");
  rules.add<combine_lanes, average<as_unsigned, 1>>("urhadd");
  rules.add<combine_lanes, halved_difference<as_signed>>("shsub");
  rules.add<combine_lanes, halved_difference<as_unsigned>>("uhsub");
  rules.add<combine_lanes, minimum<Op::slt>>("smin");
  rules.add<combine_lanes, minimum<Op::ult>>("umin");
  rules.add<combine_lanes, maximum<Op::slt>>("smax");
  rules.add<combine_lanes, maximum<Op::ult>>("umax");
  rules.add<combine_lanes, distance<Op::slt>>("sabd");
  rules.add<combine_lanes, distance<Op::ult>>("uabd");
  rules.add<combine_lanes, binary<Op::eq>>("cmeq");
  rules.add<combine_lanes, binary<Op::slt>>("cmlt");
  rules.add<combine_lanes, binary<Op::sle>>("cmle");
  rules.add<combine_lanes, swapped<binary<Op::slt>>>("cmgt");
  rules.add<combine_lanes, swapped<binary<Op::sle>>>("cmge");
  rules.add<combine_lanes, swapped<binary<Op::ult>>>("cmhi");
  rules.add<combine_lanes, swapped<binary<Op::ule>>>("cmhs");
  rules.add<combine_lanes, share_bits>("cmtst");
  rules.add<combine_lanes, shifted<Op::shl>>("shl");
  rules.add<combine_lanes, shifted<Op::ashr>>("sshr");
  rules.add<combine_lanes, shifted<Op::lshr>>("ushr");
  rules.add<combine_lanes, shifted_and_rounded<Op::ashr>>("srshr");
  rules.add<combine_lanes, shifted_and_rounded<Op::lshr>>("urshr");
  rules.add<combine_lanes, shifted_either_way<Op::ashr>>("sshl");
  rules.add<combine_lanes, shifted_either_way<Op::lshr>>("ushl");
  rules.add<shift_and_insert, Op::shl>("sli");
  rules.add<shift_and_insert, Op::lshr>("sri");
  rules.add<accumulate_lanes, binary<Op::add>, binary<Op::mul>>("mla");
  rules.add<accumulate_lanes, binary<Op::sub>, binary<Op::mul>>("mls");
  rules.add<accumulate_lanes, binary<Op::add>, distance<Op::slt>>("saba");
  rules.add<accumulate_lanes, binary<Op::add>, distance<Op::ult>>("uaba");
  rules.add<accumulate_lanes, binary<Op::add>, shifted<Op::ashr>>("ssra");
  rules.add<accumulate_lanes, binary<Op::add>, shifted<Op::lshr>>("usra");
  rules.add<accumulate_lanes, binary<Op::add>, shifted_and_rounded<Op::ashr>>("srsra");
  rules.add<accumulate_lanes, binary<Op::add>, shifted_and_rounded<Op::lshr>>("ursra");
  rules.add<combine_neighbours, binary<Op::add>>("add{p,v}");
  rules.add<combine_neighbours, minimum<Op::slt>>("smin{p,v}");
  rules.add<combine_neighbours, minimum<Op::ult>>("umin{p,v}");
  rules.add<combine_neighbours, maximum<Op::slt>>("smax{p,v}");
  rules.add<combine_neighbours, maximum<Op::ult>>("umax{p,v}");
}

}  // namespace rea::native::arm64
