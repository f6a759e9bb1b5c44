// Integer and bitwise operations on vectors.

#include "workers/native/semantics/x86/lifter.h"

namespace rea::native::x86 {
namespace {

void combine_lanes(Lifter& x, lanes::Binary operation, unsigned lane_width) {
  const Lanes a = x.read_lanes(x.source(0), lane_width);
  x.write_lanes(x[0], lanes::each(x, operation, a, x.read_lanes(x.source(1), lane_width)));
}

void integer_lanes(Lifter& x, lanes::Binary operation) {
  combine_lanes(x, operation, x.lane_width());
}

// With one register as both sources, the result is all zeros or all ones, whatever it holds.
void constant_if_same(Lifter& x, lanes::Binary operation, bool is_bitwise, bool gives_ones) {
  if (!x.source(0).is_same_register(x.source(1)))
    return combine_lanes(x, operation, is_bitwise ? 128 : x.lane_width());
  const unsigned block = std::min(x.width(), 128U);
  x.write_lanes(x[0], Lanes(x.width() / block, x.constant(block, gives_ones ? ~Bits{0} : 0)));
}

void absolute_lanes(Lifter& x) {
  x.write_lanes(x[0], lanes::each(x, lanes::absolute, x.read_lanes(x[1], x.lane_width())));
}

Node* with_sign_of(Expressions& ir, Node* a, Node* b) {
  Node* negated = ir.negate(a);
  Node* signed_value = ir.select(ir.is_negative(b), negated, a);
  return ir.select(ir.is_zero(b), b, signed_value);
}

template <Sign Signed>
Node* product_of_low_halves(Expressions& ir, Node* a, Node* b) {
  Node* left = ir.extract(a, 32);
  return lanes::widened(ir, Op::mul, left, ir.extract(b, 32), Signed);
}

Node* rounded_high_product(Expressions& ir, Node* a, Node* b) {
  Node* product = ir.plus(lanes::widened(ir, Op::mul, a, b, Sign::as_signed), 0x4000);
  return ir.extract(ir.apply_number(Op::lshr, product, 15), 16);
}

// The products of the low halves and of the high halves are summed. Those of `b` are signed.
template <Sign Signed, lanes::Binary Sum>
Node* dot_product(Expressions& ir, Node* a, Node* b) {
  const unsigned half = a->width / 2U;
  const auto product = [&](unsigned from) {
    Node* left = lanes::extend(ir, ir.extract(a, half, from), a->width, Signed);
    return ir.mul(left, ir.sext(ir.extract(b, half, from), a->width));
  };
  Node* low = product(0);
  return Sum(ir, low, product(half));
}

Node* sum_of_distances(Expressions& ir, Node* a, Node* b) {
  const Lanes left = lanes::split(ir, a, 8);
  Node* sum = ir.constant(32, 0);
  for (Node* lane : lanes::each(ir, lanes::distance<Op::ult>, left, lanes::split(ir, b, 8)))
    sum = ir.add(sum, ir.zext(lane, 32));
  return ir.zext(sum, 64);
}

void horizontal_integers(Lifter& x, lanes::Binary operation) {
  x.for_each_block(x.lane_width(), [&](const Lanes& a, const Lanes& b, unsigned) {
    return lanes::pairwise(x, operation, lanes::joined(a, b));
  });
}

void pack_saturated(Lifter& x, Sign to) {
  x.for_each_block(x.lane_width() * 2, [&](const Lanes& a, const Lanes& b, unsigned) {
    Lanes result = lanes::joined(a, b);
    for (Node*& lane : result) lane = lanes::saturate(x, lane, x.lane_width(), Sign::as_signed, to);
    return result;
  });
}

void shift_lanes(Lifter& x, Op op) {
  Node* count = x.last().is_immediate() ? x.constant(8, x.control_byte()) : x.read_low(x.last(), 64);
  Lanes result = x.read_lanes(x.source(0), x.lane_width());
  for (Node*& lane : result) lane = lanes::shift_far(x, op, lane, count);
  x.write_lanes(x[0], result);
}

// It looks at the sign of each lane, or at every bit if `lane_width` is 1.
void test_vectors(Lifter& x, unsigned lane_width) {
  const Lanes a = x.read_lanes(x[0], 128);
  const Lanes b = x.read_lanes(x[1], 128);
  Bits mask = 0;
  for (unsigned end = lane_width; end <= 128; end += lane_width) mask |= decompiler::sign_bit(end);
  const auto none_in = [&](const Lanes& blocks) {
    return x.is_zero(x.apply_number(Op::bit_and, x.bit_or(blocks.front(), blocks.back()), mask));
  };
  Node* zero = none_in(lanes::each(x, lanes::binary<Op::bit_and>, a, b));
  Node* carry = none_in(lanes::each(x, lanes::and_not, b, a));
  Node* clear = x.truth(false);
  x.flags.set_each(zero, carry, clear, clear, clear);
}

}  // namespace

void add_vector_integer_rules(Rules<Lifter>& rules) {
  using lanes::binary;
  using lanes::saturating;
  using enum Sign;
  rules.add<combine_lanes, binary<Op::bit_and>, 128U>("pand andp{s,d}");
  rules.add<combine_lanes, binary<Op::bit_or>, 128U>("por orp{s,d}");
  rules.add<combine_lanes, lanes::swapped<lanes::and_not>, 128U>("pandn andnp{s,d}");
  rules.add<constant_if_same, binary<Op::bit_xor>, true, false>("pxor xorp{s,d}");
  rules.add<constant_if_same, binary<Op::sub>, false, false>("psub{b,w,d,q}");
  rules.add<constant_if_same, binary<Op::eq>, false, true>("pcmpeq{b,w,d,q}");
  rules.add<constant_if_same, lanes::swapped<binary<Op::slt>>, false, false>("pcmpgt{b,w,d,q}");
  rules.add<integer_lanes, binary<Op::add>>("padd{b,w,d,q}");
  rules.add<integer_lanes, saturating<Op::add, as_signed>>("padds{b,w}");
  rules.add<integer_lanes, saturating<Op::add, as_unsigned>>("paddus{b,w}");
  rules.add<integer_lanes, saturating<Op::sub, as_signed>>("psubs{b,w}");
  rules.add<integer_lanes, saturating<Op::sub, as_unsigned>>("psubus{b,w}");
  rules.add<integer_lanes, binary<Op::mul>>("pmull{w,d}");
  rules.add<integer_lanes, lanes::high_product<as_signed>>("pmulhw");
  rules.add<integer_lanes, lanes::high_product<as_unsigned>>("pmulhuw");
  rules.add<integer_lanes, rounded_high_product>("pmulhrsw");
  rules.add<integer_lanes, product_of_low_halves<as_signed>>("pmuldq");
  rules.add<integer_lanes, product_of_low_halves<as_unsigned>>("pmuludq");
  rules.add<integer_lanes, dot_product<as_signed, binary<Op::add>>>("pmaddwd");
  rules.add<integer_lanes, dot_product<as_unsigned, saturating<Op::add, as_signed>>>("pmaddubsw");
  rules.add<combine_lanes, sum_of_distances, 64U>("psadbw");
  rules.add<integer_lanes, lanes::average<as_unsigned, 1>>("pavg{b,w}");
  rules.add<integer_lanes, lanes::minimum<Op::slt>>("pmins{b,w,d}");
  rules.add<integer_lanes, lanes::minimum<Op::ult>>("pminu{b,w,d}");
  rules.add<integer_lanes, lanes::maximum<Op::slt>>("pmaxs{b,w,d}");
  rules.add<integer_lanes, lanes::maximum<Op::ult>>("pmaxu{b,w,d}");
  rules.add<integer_lanes, with_sign_of>("psign{b,w,d}");
  rules.add<absolute_lanes>("pabs{b,w,d}");
  rules.add<horizontal_integers, binary<Op::add>>("phadd{w,d}");
  rules.add<horizontal_integers, binary<Op::sub>>("phsub{w,d}");
  rules.add<horizontal_integers, saturating<Op::add, as_signed>>("phaddsw");
  rules.add<horizontal_integers, saturating<Op::sub, as_signed>>("phsubsw");
  rules.add<pack_saturated, as_signed>("packss{wb,dw}");
  rules.add<pack_saturated, as_unsigned>("packus{wb,dw}");
  rules.add<shift_lanes, Op::shl>("psll{w,d,q}");
  rules.add<shift_lanes, Op::lshr>("psrl{w,d,q}");
  rules.add<shift_lanes, Op::ashr>("psra{w,d}");
  rules.add<integer_lanes, lanes::shifted<Op::shl>>("vpsllv{d,q}");
  rules.add<integer_lanes, lanes::shifted<Op::lshr>>("vpsrlv{d,q}");
  rules.add<integer_lanes, lanes::shifted<Op::ashr>>("vpsravd");
  rules.add<test_vectors, 1U>("ptest");
  rules.add<test_vectors, 32U>("vtestps");
  rules.add<test_vectors, 64U>("vtestpd");
}

}  // namespace rea::native::x86
