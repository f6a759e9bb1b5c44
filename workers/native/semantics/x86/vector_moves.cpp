// Moves of vectors and of their parts.

#include "workers/native/semantics/x86/lifter.h"

namespace rea::native::x86 {
namespace {

void move_vector(Lifter& x) {
  x.write_lanes(x[0], x.read_lanes(x[1], 128));
}

void move_low_lane(Lifter& x, unsigned width) {
  x.write(0, x.read_low(x[1], width));
}

// Between registers it keeps the other lanes.
void move_scalar(Lifter& x, unsigned width) {
  if (x[0].is_memory() || x[1].is_memory()) return move_low_lane(x, width);
  x.write_low(x.read_low(x.last(), width));
}

// The half at bit `from` of the last operand goes to bit `to`. Memory is one half in all.
void move_half(Lifter& x, unsigned from, unsigned to) {
  Node* half = x.extract(x.read(x.last()), 64, from);
  x.write(0, x[0].is_memory() ? half : x.insert(x.read(x.source(0)), half, to));
}

void gather_signs(Lifter& x, unsigned lane_width) {
  Node* mask = x.constant(32, 0);
  unsigned place = 0;
  for (Node* lane : x.read_lanes(x[1], lane_width))
    mask = x.bit_or(mask, x.apply_number(Op::shl, x.zext(x.is_negative(lane), 32), place++));
  x.write(0, mask);
}

void extract_lane(Lifter& x, unsigned lane_width) {
  const unsigned index = x.control_byte() % (x[1].width / lane_width);
  Node* lane = lane_width == 128 ? x.read_lanes(x[1], 128)[index]
                                 : x.extract(x.read(1), lane_width, index * lane_width);
  x.write(0, x.zext(lane, x.width()));
}

void insert_lane(Lifter& x) {
  Node* lane = x.read_low(x.source(1), x.lane_width());
  x.write(0, x.insert(x.read(x.source(0)), lane, x.control_byte() * x.lane_width() % x.width()));
}

void insert_half(Lifter& x) {
  Lanes halves = x.read_lanes(x[1], 128);
  halves[x.control_byte() % 2] = x.read(2);
  x.write_lanes(x[0], halves);
}

void insert_single(Lifter& x) {
  const unsigned control = x.control_byte();
  Lanes result = x.read_lanes(x.source(0), 32);
  result[control >> 4 & 3] = x.extract(x.read(x.source(1)), 32, (control >> 6) * 32);
  for (unsigned index = 0; index < 4; ++index) {
    if ((control >> index & 1) != 0) result[index] = x.constant(32, 0);
  }
  x.write_lanes(x[0], result);
}

void broadcast(Lifter& x, unsigned lane_width) {
  x.write_lanes(x[0], Lanes(x.width() / lane_width, x.read_low(x[1], lane_width)));
}

void extend_lanes(Lifter& x, Sign sign) {
  const unsigned to = x.lane_width();
  Lanes result = lanes::slice(x.read_lanes(x[1], 8U << x.variant()), 0, x.width() / to);
  for (Node*& lane : result) lane = lanes::extend(x, lane, to, sign);
  x.write_lanes(x[0], result);
}

void clear_vectors(Lifter& x, bool clears_lower_halves) {
  for (unsigned number = 0; number < x.word / 4; ++number) {
    x.builder.write(vector_register(number + 16), x.constant(128, 0));
    if (clears_lower_halves) x.builder.write(vector_register(number), x.constant(128, 0));
  }
}

}  // namespace

void add_vector_move_rules(Rules<Lifter>& rules) {
  rules.add<move_vector>("mov{a,u,nt}p{s,d} movdq{a,u} movnt{q,dq,dqa} lddqu");
  rules.add<move_low_lane, 32U>("movd");
  rules.add<move_low_lane, 64U>("movq movq2dq movdq2q");
  rules.add<move_scalar, 32U>("movss");
  rules.add<move_scalar, 64U>("movsd");
  rules.add<move_half, 0U, 0U>("movlp{s,d}");
  rules.add<move_half, 64U, 64U>("movhp{s,d}");
  rules.add<move_half, 64U, 0U>("movhlps");
  rules.add<move_half, 0U, 64U>("movlhps");
  rules.add<gather_signs, 8U>("pmovmskb");
  rules.add<gather_signs, 32U>("movmskps");
  rules.add<gather_signs, 64U>("movmskpd");
  rules.add<extract_lane, 8U>("pextrb");
  rules.add<extract_lane, 16U>("pextrw");
  rules.add<extract_lane, 32U>("pextrd extractps");
  rules.add<extract_lane, 64U>("pextrq");
  rules.add<extract_lane, 128U>("vextract{f,i}128");
  rules.add<insert_lane>("pinsr{b,w,d,q}");
  rules.add<insert_half>("vinsert{f,i}128");
  rules.add<insert_single>("insertps");
  rules.add<broadcast, 8U>("vpbroadcastb");
  rules.add<broadcast, 16U>("vpbroadcastw");
  rules.add<broadcast, 32U>("vpbroadcastd vbroadcastss");
  rules.add<broadcast, 64U>("vpbroadcastq vbroadcastsd");
  rules.add<broadcast, 128U>("vbroadcast{f,i}128");
  rules.add<extend_lanes, Sign::as_unsigned>("pmovzx{b,w,d}{w,d,q}");
  rules.add<extend_lanes, Sign::as_signed>("pmovsx{b,w,d}{w,d,q}");
  rules.add<clear_vectors, false>("vzeroupper");
  rules.add<clear_vectors, true>("vzeroall");
}

}  // namespace rea::native::x86
