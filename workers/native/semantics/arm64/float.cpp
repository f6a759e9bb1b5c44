// Floating point, scalar and in vectors. FPCR is taken to be as a program starts with it.

#include <cmath>

#include "workers/decompiler/ir/evaluate.h"
#include "workers/native/semantics/arm64/lifter.h"

namespace rea::native::arm64 {
namespace {

using decompiler::Rounding;

void move_float(Lifter& x) {
  x.write_lanes(x.read_like_first(x[1]));
}

// Unlike fminnm and fmaxnm, these give a NaN if either operand is one.
template <Op Extreme>
Node* extreme_or_nan(Expressions& ir, Node* a, Node* b) {
  Node* unordered = ir.apply(Op::funordered, a, b);
  Node* sum = ir.apply(Op::fadd, a, b);
  return ir.select(unordered, sum, ir.apply(Extreme, a, b));
}

Node* negated_product(Expressions& ir, Node* a, Node* b) {
  return ir.apply(Op::fneg, ir.apply(Op::fmul, a, b));
}

Node* float_distance(Expressions& ir, Node* a, Node* b) {
  return ir.apply(Op::fabs, ir.apply(Op::fsub, a, b));
}

template <Op Less>
Node* greater_in_size(Expressions& ir, Node* a, Node* b) {
  Node* size = ir.apply(Op::fabs, b);
  return lanes::binary<Less>(ir, size, ir.apply(Op::fabs, a));
}

// The addend is the fourth operand, or else the first.
void fused_multiply(Lifter& x, bool negates_product, bool negates_addend) {
  Lanes result = x.read_lanes(x[1]);
  const Lanes factors = x.read_like_first(x[2]);
  const Lanes terms = x.read_lanes(x[x.statement.count == 4 ? 3 : 0]);
  for (std::size_t index = 0; index < result.size(); ++index) {
    result[index] =
        x.function().make(Op::fma, x.width(),
                          {negates_product ? x.apply(Op::fneg, result[index]) : result[index], factors[index],
                           negates_addend ? x.apply(Op::fneg, terms[index]) : terms[index]});
  }
  x.write_lanes(result);
}

void round_floats(Lifter& x) {
  Lanes result = x.read_lanes(x[1]);
  for (Node*& lane : result) lane = lanes::rounded(x, lane, static_cast<Rounding>(x.variant()));
  x.write_lanes(result);
}

// A third operand counts the fraction bits of a fixed-point number.
Node* scaled(Lifter& x, Op op, Node* value) {
  if (x.statement.count < 3) return value;
  return x.apply_number(
      op, value, decompiler::float_bits(std::ldexp(1.0L, static_cast<int>(x.number(2))), value->width));
}

void to_integers(Lifter& x, Op op) {
  const auto rounding = static_cast<Rounding>(x.variant());
  Lanes result = x.read_lanes(x[1]);
  for (Node*& lane : result) {
    lane = rounding == Rounding::towards_zero ? scaled(x, Op::fmul, lane) : lanes::rounded(x, lane, rounding);
    lane = x.function().make(op, x.width(), {lane}, static_cast<Bits>(decompiler::Overflow::saturate));
  }
  x.write_lanes(result);
}

void from_integers(Lifter& x, Op op) {
  Lanes result = x.read_lanes(x[1]);
  for (Node*& lane : result) lane = scaled(x, Op::fdiv, x.function().make(op, x.width(), {lane}));
  x.write_lanes(result);
}

Lanes in_first_precision(Lifter& x, Lanes values) {
  for (Node*& lane : values) lane = x.function().make(Op::float_to_float, x.width(), {lane});
  return values;
}

void convert_precision(Lifter& x) {
  x.write_lanes(in_first_precision(x, read_for_widening(x, x[1])));
}

void narrow_floats(Lifter& x) {
  if (x.width() == 8) return x.intrinsic();
  write_narrowed(x, in_first_precision(x, x.read_lanes(x[1])));
}

void compare_floats(Lifter& x) {
  Node* a = x.read(0);
  Node* b = x.read_modified(x[1], x.width());
  Node* less = x.apply(Op::flt, a, b);
  x.flags.set_all({x.apply(Op::feq, a, b), less, less, x.apply(Op::funordered, a, b), x.apply(Op::fle, a, b),
                   x.bit_not(x.apply(Op::fle, b, a)), x.bit_not(x.apply(Op::flt, b, a))});
}

void choose_float(Lifter& x) {
  Node* condition = x.condition(x.number(3));
  Node* first = x.read(1);
  x.write(0, x.select(condition, first, x.read(2)));
}

}  // namespace

void add_float_rules(Rules<Lifter>& rules) {
  using lanes::binary;
  using lanes::swapped;
  rules.add<move_float>("fmov");
  rules.add<change_lanes, lanes::unary<Op::fneg>>("fneg");
  rules.add<change_lanes, lanes::unary<Op::fabs>>("fabs");
  rules.add<change_lanes, lanes::unary<Op::fsqrt>>("fsqrt");
  rules.add<combine_lanes, binary<Op::fadd>>("fadd");
  rules.add<combine_lanes, binary<Op::fsub>>("fsub");
  rules.add<combine_lanes, binary<Op::fmul>>("fmul");
  rules.add<combine_lanes, binary<Op::fdiv>>("fdiv");
  rules.add<combine_lanes, negated_product>("fnmul");
  rules.add<combine_lanes, float_distance>("fabd");
  rules.add<combine_lanes, binary<Op::fmin>>("fminnm");
  rules.add<combine_lanes, binary<Op::fmax>>("fmaxnm");
  rules.add<combine_lanes, extreme_or_nan<Op::fmin>>("fmin");
  rules.add<combine_lanes, extreme_or_nan<Op::fmax>>("fmax");
  rules.add<combine_lanes, binary<Op::feq>>("fcmeq");
  rules.add<combine_lanes, binary<Op::flt>>("fcmlt");
  rules.add<combine_lanes, binary<Op::fle>>("fcmle");
  rules.add<combine_lanes, swapped<binary<Op::flt>>>("fcmgt");
  rules.add<combine_lanes, swapped<binary<Op::fle>>>("fcmge");
  rules.add<combine_lanes, greater_in_size<Op::flt>>("facgt");
  rules.add<combine_lanes, greater_in_size<Op::fle>>("facge");
  rules.add<combine_neighbours, binary<Op::fadd>>("faddp");
  rules.add<combine_neighbours, binary<Op::fmin>>("fminnm{p,v}");
  rules.add<combine_neighbours, binary<Op::fmax>>("fmaxnm{p,v}");
  rules.add<combine_neighbours, extreme_or_nan<Op::fmin>>("fmin{p,v}");
  rules.add<combine_neighbours, extreme_or_nan<Op::fmax>>("fmax{p,v}");
  rules.add<fused_multiply, false, false>("fmadd fmla");
  rules.add<fused_multiply, true, false>("fmsub fmls");
  rules.add<fused_multiply, true, true>("fnmadd");
  rules.add<fused_multiply, false, true>("fnmsub");
  // The letters are in the order of Rounding.
  rules.add<round_floats>("frint{n,m,p,z,a} frinti frintx");
  rules.add<to_integers, Op::float_to_signed>("fcvt{n,m,p,z,a}s");
  rules.add<to_integers, Op::float_to_unsigned>("fcvt{n,m,p,z,a}u");
  rules.add<from_integers, Op::signed_to_float>("scvtf");
  rules.add<from_integers, Op::unsigned_to_float>("ucvtf");
  rules.add<convert_precision>("fcvt fcvtl{,2}");
  rules.add<narrow_floats>("fcvtn{,2}");
  rules.add<compare_floats>("fcmp{,e}");
  rules.add<compare_conditionally, compare_floats>("fccmp{,e}");
  rules.add<choose_float>("fcsel");
}

}  // namespace rea::native::arm64
