// Shifts, bit fields, and operations that count or reorder bits.

#include "workers/native/semantics/arm64/lifter.h"

namespace rea::native::arm64 {
namespace {

Node* shift_amount(Lifter& x) {
  return x.apply_number(Op::bit_and, x.read_modified(x[2], x.width()), x.width() - 1);
}

void shift(Lifter& x, Op op) {
  Node* value = x.read(1);
  x.write(0, x.apply(op, value, shift_amount(x)));
}

void rotate_right(Lifter& x) {
  Node* value = x.read(1);
  Node* amount = x[2].is_immediate() ? x.constant(x.width(), x.width() - x.number(2)) : x.negate(x.read(2));
  x.write(0, x.apply(Op::rotl, value, amount));
}

void extract_from_pair(Lifter& x) {
  if (x.number(3) == 0) return x.write(0, x.read(2));
  Node* high = x.apply_number(Op::shl, x.read(1), x.width() - x.number(3));
  x.write(0, x.bit_or(high, x.apply_number(Op::lshr, x.read(2), x.number(3))));
}

// `size` bits from number `from` up.
Node* field_of(Lifter& x, Node* value, unsigned from, unsigned size, Sign sign) {
  const unsigned width = x.width();
  if ((size == 8 || size == 16 || size == 32) && (from == 0 || sign == Sign::as_signed)) {
    Node* moved = from == 0 ? value : x.apply_number(Op::lshr, value, from);
    return lanes::extend(x, x.extract(moved, size), width, sign);
  }
  if (sign == Sign::as_signed)
    return x.apply_number(Op::ashr, x.apply_number(Op::shl, value, width - from - size), width - size);
  return x.apply_number(Op::bit_and, x.apply_number(Op::lshr, value, from), decompiler::mask_of(size));
}

void extend_register(Lifter& x, Sign sign) {
  x.write(0, field_of(x, x.read(1), 0, 8U << x.variant(), sign));
}

void extract_field(Lifter& x, Sign sign) {
  x.write(0, field_of(x, x.read(1), x.number(2), x.number(3), sign));
}

void insert_in_zeros(Lifter& x, Sign sign) {
  x.write(0, x.apply_number(Op::shl, field_of(x, x.read(1), 0, x.number(3), sign), x.number(2)));
}

void replace_field(Lifter& x, Node* field, unsigned to, unsigned size) {
  Node* kept = x.apply_number(Op::bit_and, x.read(0), ~(decompiler::mask_of(size) << to));
  x.write(0, x.bit_or(kept, x.apply_number(Op::shl, field, to)));
}

void insert_field(Lifter& x) {
  replace_field(x, field_of(x, x.read(1), 0, x.number(3), Sign::as_unsigned), x.number(2), x.number(3));
}

void insert_field_low(Lifter& x) {
  replace_field(x, field_of(x, x.read(1), x.number(2), x.number(3), Sign::as_unsigned), 0, x.number(3));
}

void clear_field(Lifter& x) {
  replace_field(x, x.constant(x.width(), 0), x.number(1), x.number(2));
}

void one_source(Lifter& x, lanes::Unary operation) {
  x.write(0, operation(x, x.read(1)));
}

void swap_bytes_in_parts(Lifter& x) {
  x.write_lanes(lanes::each(x, lanes::unary<Op::byte_swap>, lanes::split(x, x.read(1), 16U << x.variant())));
}

}  // namespace

void add_bit_rules(Rules<Lifter>& rules) {
  using enum Sign;
  rules.add<shift, Op::shl>("lsl");
  rules.add<shift, Op::lshr>("lsr");
  rules.add<shift, Op::ashr>("asr");
  rules.add<rotate_right>("ror");
  rules.add<extract_from_pair>("extr");
  rules.add<extend_register, as_signed>("sxt{b,h,w}");
  rules.add<extend_register, as_unsigned>("uxt{b,h}");
  rules.add<extract_field, as_signed>("sbfx");
  rules.add<extract_field, as_unsigned>("ubfx");
  rules.add<insert_in_zeros, as_signed>("sbfiz");
  rules.add<insert_in_zeros, as_unsigned>("ubfiz");
  rules.add<insert_field>("bfi");
  rules.add<insert_field_low>("bfxil");
  rules.add<clear_field>("bfc");
  rules.add<one_source, lanes::unary<Op::leading_zeros>>("clz");
  rules.add<one_source, lanes::leading_sign_bits>("cls");
  rules.add<one_source, lanes::unary<Op::bit_reverse>>("rbit");
  rules.add<one_source, lanes::unary<Op::byte_swap>>("rev");
  rules.add<swap_bytes_in_parts>("rev{16,32}");
}

}  // namespace rea::native::arm64
