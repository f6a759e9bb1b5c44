// Integer operations on vectors that widen or narrow their lanes.

#include "workers/native/semantics/arm64/lifter.h"

namespace rea::native::arm64 {
namespace {

// Of the mnemonics that widen, the signed start with s and the unsigned with u.
Lanes extended(Lifter& x, Lanes values) {
  const Sign sign = x.statement.mnemonic.starts_with('s') ? Sign::as_signed : Sign::as_unsigned;
  for (Node*& lane : values) lane = lanes::extend(x, lane, x.width(), sign);
  return values;
}

Lanes long_results(Lifter& x, lanes::Binary operation) {
  const Lanes a = extended(x, read_for_widening(x, x[1]));
  return lanes::each(x, operation, a, extended(x, read_for_widening(x, x[2])));
}

void combine_long(Lifter& x, lanes::Binary operation) {
  x.write_lanes(long_results(x, operation));
}

void accumulate_long(Lifter& x, lanes::Binary accumulate, lanes::Binary operation) {
  const Lanes terms = long_results(x, operation);
  x.write_lanes(lanes::each(x, accumulate, x.read_lanes(x[0]), terms));
}

// Sums neighbours until there are as many as the first operand has.
void write_sums(Lifter& x, Lanes terms, bool accumulates) {
  constexpr lanes::Binary sum = lanes::binary<Op::add>;
  while (terms.size() > x[0].lane_count) terms = lanes::pairwise(x, sum, terms);
  x.write_lanes(accumulates ? lanes::each(x, sum, x.read_lanes(x[0]), terms) : terms);
}

void add_neighbours_long(Lifter& x, bool accumulates) {
  write_sums(x, extended(x, x.read_lanes(x[1])), accumulates);
}

void dot_product(Lifter& x) {
  const Lanes a = extended(x, x.read_lanes(x[1]));
  Lanes b = extended(x, x.read_lanes(x[2]));
  while (b.size() < a.size()) b = lanes::joined(b, b);
  write_sums(x, lanes::each(x, lanes::binary<Op::mul>, a, b), true);
}

// The source's lanes, shifted right by the third operand if there is one.
Lanes shifted_source(Lifter& x, lanes::Binary shift) {
  const Lanes values = x.read_lanes(x[1]);
  if (x.statement.count < 3) return values;
  return lanes::each(x, shift, values, Lanes(values.size(), x.constant(x[1].width, x.number(2))));
}

void narrow(Lifter& x, lanes::Binary shift) {
  Lanes result = shifted_source(x, shift);
  for (Node*& lane : result) lane = x.extract(lane, x.width());
  write_narrowed(x, result);
}

void narrow_saturated(Lifter& x, lanes::Binary shift, Sign from, Sign to) {
  Lanes result = shifted_source(x, shift);
  for (Node*& lane : result) lane = lanes::saturate(x, lane, x.width(), from, to);
  write_narrowed(x, result);
}

void narrow_to_high_halves(Lifter& x, lanes::Binary operation, bool rounds) {
  const Lanes a = x.read_lanes(x[1]);
  Lanes result = lanes::each(x, operation, a, x.read_lanes(x[2]));
  for (Node*& lane : result) {
    if (rounds) lane = x.apply_number(Op::add, lane, decompiler::sign_bit(x.width()));
    lane = x.extract(lane, x.width(), x.width());
  }
  write_narrowed(x, result);
}

}  // namespace

Lanes read_for_widening(Lifter& x, const Operand& operand) {
  const Lanes all = x.read_like_first(operand);
  const std::size_t count = x[0].lane_count;
  return lanes::slice(all, all.size() - count, count);
}

void write_narrowed(Lifter& x, const Lanes& values) {
  Node* half = x.pack(values);
  if (!x.statement.mnemonic.ends_with('2')) return x.write(0, half);
  x.write(0, x.concat(x.extract(x.read(0), 64), half));
}

void add_vector_resizing_rules(Rules<Lifter>& rules) {
  using namespace lanes;
  using enum Sign;
  rules.add<combine_long, binary<Op::add>>("{s,u}add{l,w}{,2}");
  rules.add<combine_long, binary<Op::sub>>("{s,u}sub{l,w}{,2}");
  rules.add<combine_long, binary<Op::mul>>("{s,u}mull{,2}");
  rules.add<combine_long, distance<Op::slt>>("{s,u}abdl{,2}");
  rules.add<combine_long, shifted<Op::shl>>("{,s,u}shll{,2}");
  rules.add<accumulate_long, binary<Op::add>, binary<Op::mul>>("{s,u}mlal{,2}");
  rules.add<accumulate_long, binary<Op::sub>, binary<Op::mul>>("{s,u}mlsl{,2}");
  rules.add<accumulate_long, binary<Op::add>, distance<Op::slt>>("{s,u}abal{,2}");
  rules.add<add_neighbours_long, false>("{s,u}addl{p,v}");
  rules.add<add_neighbours_long, true>("{s,u}adalp");
  rules.add<dot_product>("{s,u}dot");
  rules.add<narrow, shifted<Op::lshr>>("xtn{,2} shrn{,2}");
  rules.add<narrow, shifted_and_rounded<Op::lshr>>("rshrn{,2}");
  rules.add<narrow_saturated, shifted<Op::ashr>, as_signed, as_signed>("sq{xt,shr}n{,2}");
  rules.add<narrow_saturated, shifted<Op::ashr>, as_signed, as_unsigned>("sq{xt,shr}un{,2}");
  rules.add<narrow_saturated, shifted<Op::lshr>, as_unsigned, as_unsigned>("uq{xt,shr}n{,2}");
  rules.add<narrow_saturated, shifted_and_rounded<Op::ashr>, as_signed, as_signed>("sqrshrn{,2}");
  rules.add<narrow_saturated, shifted_and_rounded<Op::ashr>, as_signed, as_unsigned>("sqrshrun{,2}");
  rules.add<narrow_saturated, shifted_and_rounded<Op::lshr>, as_unsigned, as_unsigned>("uqrshrn{,2}");
  rules.add<narrow_to_high_halves, binary<Op::add>, false>("addhn{,2}");
  rules.add<narrow_to_high_halves, binary<Op::sub>, false>("subhn{,2}");
  rules.add<narrow_to_high_halves, binary<Op::add>, true>("raddhn{,2}");
  rules.add<narrow_to_high_halves, binary<Op::sub>, true>("rsubhn{,2}");
}

}  // namespace rea::native::arm64
