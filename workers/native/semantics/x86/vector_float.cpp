// Floating point in SSE, AVX and FMA, scalar and packed. MXCSR is taken to be as a program starts with it.

#include <algorithm>

#include "workers/native/semantics/x86/lifter.h"

namespace rea::native::x86 {
namespace {

using decompiler::Rounding;

// These go by the ss, sd, ps or pd that ends the mnemonic.
unsigned float_width(const Lifter& x) {
  return x.statement.mnemonic.ends_with('s') ? 32 : 64;
}

bool is_scalar(const Lifter& x) {
  return x.statement.mnemonic.end()[-2] == 's';
}

Lanes read_floats(Lifter& x, const Operand& operand) {
  return is_scalar(x) ? Lanes{x.read_low(operand, float_width(x))} : x.read_lanes(operand, float_width(x));
}

void write_floats(Lifter& x, const Lanes& values) {
  is_scalar(x) ? x.write_low(values[0]) : x.write_lanes(x[0], values);
}

void float_lanes(Lifter& x, lanes::Binary operation) {
  const Lanes a = read_floats(x, x.source(0));
  write_floats(x, lanes::each(x, operation, a, read_floats(x, x.source(1))));
}

void square_root(Lifter& x) {
  write_floats(x, lanes::each(x, lanes::unary<Op::fsqrt>, read_floats(x, x.last())));
}

void round_floats(Lifter& x) {
  const bool follows_mxcsr = (x.control_byte() & 4) != 0;
  const auto rounding = follows_mxcsr ? Rounding::nearest_even : static_cast<Rounding>(x.control_byte() & 3);
  Lanes result = read_floats(x, x[x.statement.count - 2U]);
  for (Node*& lane : result) lane = lanes::rounded(x, lane, rounding);
  write_floats(x, result);
}

void horizontal_floats(Lifter& x, lanes::Binary operation) {
  x.for_each_block(float_width(x), [&](const Lanes& a, const Lanes& b, unsigned) {
    return lanes::pairwise(x, operation, lanes::joined(a, b));
  });
}

void subtract_and_add(Lifter& x) {
  Lanes result = read_floats(x, x.source(0));
  const Lanes other = read_floats(x, x.source(1));
  for (std::size_t index = 0; index < result.size(); ++index)
    result[index] = x.apply(index % 2 == 0 ? Op::fsub : Op::fadd, result[index], other[index]);
  write_floats(x, result);
}

// By the predicate's number in the encoding. 4 inverts it, and 16 changes only which exceptions it raises.
Node* float_predicate(Lifter& x, unsigned predicate, Node* a, Node* b) {
  if ((predicate & 4) != 0) return x.bit_not(float_predicate(x, predicate & ~4U, a, b));
  switch (predicate & 15) {
    case 0: return x.apply(Op::feq, a, b);
    case 1: return x.apply(Op::flt, a, b);
    case 2: return x.apply(Op::fle, a, b);
    case 3: return x.apply(Op::funordered, a, b);
    case 8: {
      Node* is_equal = x.apply(Op::feq, a, b);
      return x.bit_or(is_equal, x.apply(Op::funordered, a, b));
    }
    case 9: return x.bit_not(x.apply(Op::fle, b, a));
    case 10: return x.bit_not(x.apply(Op::flt, b, a));
    default: return x.truth(false);
  }
}

void compare_into_masks(Lifter& x) {
  Lanes result = read_floats(x, x.source(0));
  const Lanes other = read_floats(x, x.source(1));
  for (std::size_t index = 0; index < result.size(); ++index)
    result[index] = x.sext(float_predicate(x, x.variant(), result[index], other[index]), float_width(x));
  write_floats(x, result);
}

void compare_scalars(Lifter& x) {
  Node* a = x.read_low(x[0], float_width(x));
  x.compare_floats(a, x.read_low(x[1], float_width(x)));
}

enum class Addend : std::uint8_t { added, subtracted, subtracted_in_even_lanes, subtracted_in_odd_lanes };

// The mnemonic's digits say which operands are multiplied, and which is added.
void fused_multiply(Lifter& x, bool negates_product, Addend addend) {
  static constexpr std::array<std::array<unsigned, 3>, 3> orders{{{0, 2, 1}, {1, 0, 2}, {1, 2, 0}}};
  const auto& order = orders[x.variant()];
  Lanes result = read_floats(x, x[order[0]]);
  const Lanes factors = read_floats(x, x[order[1]]);
  const Lanes terms = read_floats(x, x[order[2]]);
  for (std::size_t index = 0; index < result.size(); ++index) {
    const bool subtracts =
        addend == Addend::subtracted ||
        addend == (index % 2 == 0 ? Addend::subtracted_in_even_lanes : Addend::subtracted_in_odd_lanes);
    result[index] =
        x.function().make(Op::fma, float_width(x),
                          {negates_product ? x.apply(Op::fneg, result[index]) : result[index], factors[index],
                           subtracts ? x.apply(Op::fneg, terms[index]) : terms[index]});
  }
  is_scalar(x) ? x.write(0, x.insert(x.read(0), result[0])) : x.write_lanes(x[0], result);
}

// Of the conversions to integers, the variant with a second t truncates.
Node* converted(Lifter& x, Op op, Node* value, unsigned to) {
  if (op == Op::float_to_signed && x.variant() == 0) value = lanes::rounded(x, value, Rounding::nearest_even);
  return x.function().make(op, to, {value});
}

void integer_to_scalar(Lifter& x) {
  x.write_low(converted(x, Op::signed_to_float, x.read(x.last()), float_width(x)));
}

void scalar_to_integer(Lifter& x, unsigned from) {
  x.write(0, converted(x, Op::float_to_signed, x.read_low(x[1], from), x.width()));
}

void scalar_to_scalar(Lifter& x, unsigned from) {
  x.write_low(converted(x, Op::float_to_float, x.read_low(x.last(), from), float_width(x)));
}

void convert_lanes(Lifter& x, Op op, unsigned from, unsigned to) {
  Lanes result = x.read_lanes(x[1], from);
  result.resize(std::min<std::size_t>(result.size(), x.width() / to));
  for (Node*& lane : result) lane = converted(x, op, lane, to);
  x.write_lanes(x[0], result);
}

}  // namespace

void add_vector_float_rules(Rules<Lifter>& rules) {
  using lanes::binary;
  rules.add<float_lanes, binary<Op::fadd>>("add{s,p}{s,d}");
  rules.add<float_lanes, binary<Op::fsub>>("sub{s,p}{s,d}");
  rules.add<float_lanes, binary<Op::fmul>>("mul{s,p}{s,d}");
  rules.add<float_lanes, binary<Op::fdiv>>("div{s,p}{s,d}");
  rules.add<float_lanes, lanes::minimum<Op::flt>>("min{s,p}{s,d}");
  rules.add<float_lanes, lanes::maximum<Op::flt>>("max{s,p}{s,d}");
  rules.add<square_root>("sqrt{s,p}{s,d}");
  rules.add<round_floats>("round{s,p}{s,d}");
  rules.add<horizontal_floats, binary<Op::fadd>>("haddp{s,d}");
  rules.add<horizontal_floats, binary<Op::fsub>>("hsubp{s,d}");
  rules.add<subtract_and_add>("addsubp{s,d}");
  rules.add<compare_into_masks>(
      "cmp{eq,lt,le,unord,neq,nlt,nle,ord,eq_uq,nge,ngt,false,neq_oq,ge,gt,true,eq_os,lt_oq,le_oq,unord_s,"
      "neq_us,"
      "nlt_uq,nle_uq,ord_s,eq_us,nge_uq,ngt_uq,false_os,neq_os,ge_oq,gt_oq,true_us}{s,p}{s,d}");
  rules.add<compare_scalars>("{,u}comis{s,d}");
  rules.add<fused_multiply, false, Addend::added>("vfmadd{132,213,231}{s,p}{s,d}");
  rules.add<fused_multiply, false, Addend::subtracted>("vfmsub{132,213,231}{s,p}{s,d}");
  rules.add<fused_multiply, true, Addend::added>("vfnmadd{132,213,231}{s,p}{s,d}");
  rules.add<fused_multiply, true, Addend::subtracted>("vfnmsub{132,213,231}{s,p}{s,d}");
  rules.add<fused_multiply, false, Addend::subtracted_in_even_lanes>("vfmaddsub{132,213,231}p{s,d}");
  rules.add<fused_multiply, false, Addend::subtracted_in_odd_lanes>("vfmsubadd{132,213,231}p{s,d}");
  rules.add<integer_to_scalar>("cvtsi2s{s,d}");
  rules.add<scalar_to_integer, 32U>("cvt{,t}ss2si");
  rules.add<scalar_to_integer, 64U>("cvt{,t}sd2si");
  rules.add<scalar_to_scalar, 32U>("cvtss2sd");
  rules.add<scalar_to_scalar, 64U>("cvtsd2ss");
  rules.add<convert_lanes, Op::signed_to_float, 32U, 32U>("cvtdq2ps");
  rules.add<convert_lanes, Op::signed_to_float, 32U, 64U>("cvtdq2pd");
  rules.add<convert_lanes, Op::float_to_signed, 32U, 32U>("cvt{,t}ps2dq");
  rules.add<convert_lanes, Op::float_to_signed, 64U, 32U>("cvt{,t}pd2dq");
  rules.add<convert_lanes, Op::float_to_float, 32U, 64U>("cvtps2pd");
  rules.add<convert_lanes, Op::float_to_float, 64U, 32U>("cvtpd2ps");
}

}  // namespace rea::native::x86
