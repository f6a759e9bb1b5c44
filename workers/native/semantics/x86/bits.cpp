// Shifts, rotations, single bits, and BMI.

#include <bit>

#include "workers/native/semantics/x86/lifter.h"

namespace rea::native::x86 {
namespace {

// As wide as the first operand, and masked as the processor does. A lone operand is shifted by 1.
Node* shift_count(Lifter& x) {
  const unsigned mask = x.width() == 64 ? 63 : 31;
  if (x.statement.count == 1) return x.constant(x.width(), 1);
  if (x.last().is_immediate()) return x.constant(x.width(), x.control_byte() & mask);
  return x.apply_number(Op::bit_and, x.read(general(x.last().number, x.width())), mask);
}

// The count's mask lets a byte or a word be shifted by more than its width.
Node* shifted(Lifter& x, Op op, Node* value, Node* count) {
  if (value->width >= 32) return x.apply(op, value, count);
  if (count->is_constant()) return lanes::shift_far(x, op, value, count);
  Node* wide = op == Op::ashr ? x.sext(value, 32) : x.zext(value, 32);
  return x.extract(x.apply(op, wide, count), value->width);
}

// Runs `set_flags`, except that a count of 0 leaves the flags as they were.
template <class SetFlags>
void unless_count_is_zero(Lifter& x, Node* count, SetFlags set_flags) {
  if (count->is(0)) return;
  if (count->is_constant()) return set_flags();
  const Flags::Values before = x.flags.get_all();
  set_flags();
  x.flags.keep_if(x.apply_number(Op::ne, count, 0), before);
}

// Overflow is defined only for a count of 1.
void set_shift_flags(Lifter& x, Op op, Node* value, Node* count, Node* result) {
  unless_count_is_zero(x, count, [&] {
    const unsigned last = value->width - 1U;
    Node* carry = nullptr;
    if (count->is_constant() && count->constant <= last) {
      const auto by = static_cast<unsigned>(count->constant);
      carry = lanes::bit_at(x, value, op == Op::shl ? value->width - by : by - 1);
    } else {
      Node* one_less = x.apply_number(Op::bit_and, x.plus(count, -1), last | 31);
      carry = lanes::bit_at(x, shifted(x, op, value, one_less), op == Op::shl ? last : 0);
    }
    x.flags.set_by_result(result);
    x.flags.set_carry(carry);
    if (count->is(1) || !count->is_constant()) x.flags.set_overflow(x.is_negative(x.bit_xor(value, result)));
  });
}

void shift(Lifter& x, Op op) {
  Node* value = x.read(0);
  Node* count = shift_count(x);
  Node* result = shifted(x, op, value, count);
  x.write(0, result);
  set_shift_flags(x, op, value, count, result);
}

void shift_without_flags(Lifter& x, Op op) {
  Node* value = x.read(1);
  x.write(0, x.apply(op, value, shift_count(x)));
}

void shift_double(Lifter& x, Op op) {
  const unsigned width = x.width();
  Node* value = x.read(0);
  Node* filler = x.read(1);
  Node* count = shift_count(x);
  Node* result = value;
  if (!count->is_constant() || count->constant >= width) {
    result = op == Op::shl ? x.extract(x.apply(op, x.concat(filler, value), count), width, width)
                           : x.extract(x.apply(op, x.concat(value, filler), count), width);
  } else if (!count->is(0)) {
    Node* kept = x.apply(op, value, count);
    result =
        x.bit_or(kept, x.apply_number(op == Op::shl ? Op::lshr : Op::shl, filler, width - count->constant));
  }
  x.write(0, result);
  set_shift_flags(x, op, value, count, result);
}

Node* rotated(Lifter& x, Node* value, Node* count, bool is_left) {
  if (!count->is_constant()) return x.apply(Op::rotl, value, is_left ? count : x.negate(count));
  return x.apply_number(Op::rotl, value, (is_left ? count->constant : -count->constant) % value->width);
}

void rotate(Lifter& x, bool is_left) {
  Node* value = x.read(0);
  Node* count = shift_count(x);
  Node* result = rotated(x, value, count, is_left);
  x.write(0, result);
  unless_count_is_zero(x, count, [&] {
    x.flags.set_carry(lanes::bit_at(x, result, is_left ? 0 : x.width() - 1));
    if (count->is(1) || !count->is_constant()) x.flags.set_overflow(x.is_negative(x.bit_xor(value, result)));
  });
}

void rotate_without_flags(Lifter& x) {
  Node* value = x.read(1);
  x.write(0, rotated(x, value, shift_count(x), false));
}

void rotate_through_carry(Lifter& x, bool is_left) {
  if (!shift_count(x)->is(1)) return x.intrinsic();
  const unsigned last = x.width() - 1;
  Node* value = x.read(0);
  Node* entering = x.apply_number(Op::shl, x.zext(x.flags.get(Flag::carry), x.width()), is_left ? 0 : last);
  Node* result = x.bit_or(x.apply_number(is_left ? Op::shl : Op::lshr, value, 1), entering);
  x.write(0, result);
  x.flags.set_carry(lanes::bit_at(x, value, is_left ? last : 0));
  x.flags.set_overflow(x.is_negative(x.bit_xor(value, result)));
}

// `op` applies the bit's mask, or is `undefined` for bt.
void test_bit(Lifter& x, Op op) {
  const unsigned width = x.width();
  Node* offset = x.read(1);
  Node* number = x.apply_number(Op::bit_and, offset, width - 1);
  Node* mask = x.apply(Op::shl, x.constant(width, 1), number);
  if (op == Op::bit_and) mask = x.bit_not(mask);
  Node* old = nullptr;
  if (x[0].is_memory() && !x[1].is_immediate()) {  // the offset may lead out of the operand
    Node* words = x.sext(x.apply_number(Op::ashr, offset, std::countr_zero(width)), x.word);
    Node* place = x.add(x.address_of(x[0]), x.apply_number(Op::mul, words, width / 8));
    old = op == Op::undefined ? x.builder.load(place, width) : x.modify_at(place, op, mask);
  } else {
    old = op == Op::undefined ? x.read(0) : x.modify(x[0], op, mask);
  }
  x.flags.set_carry(x[1].is_immediate() ? lanes::bit_at(x, old, x.control_byte() % width)
                                        : lanes::bit_at(x, x.apply(Op::lshr, old, number), 0));
}

// For 0, Intel's manual leaves the result undefined, but processors keep the destination and code relies on
// it.
void scan_bits(Lifter& x, Op op) {
  Node* value = x.read(1);
  Node* count = x.apply(op, value);
  if (op == Op::leading_zeros) count = x.apply_number(Op::bit_xor, count, x.width() - 1);
  Node* before = x.read(0);
  x.write(0, x.select(x.is_zero(value), before, count));
  x.flags.set_by_result(value);
}

void count_bits(Lifter& x, Op op) {
  Node* value = x.read(1);
  Node* count = x.apply(op, value);
  x.write(0, count);
  if (op == Op::popcount) {
    Node* clear = x.truth(false);
    return x.flags.set_each(x.is_zero(value), clear, clear, clear, clear);
  }
  x.flags.set_by_result(count);
  x.flags.set_carry(x.is_zero(value));
}

void give_with_flags(Lifter& x, Node* result) {
  x.write(0, result);
  x.flags.set_by_result(result);
}

void and_with_inverse(Lifter& x) {
  Node* inverted = x.read(1);
  give_with_flags(x, lanes::and_not(x, x.read(2), inverted));
}

void lowest_set_bit(Lifter& x, Op op, bool isolates) {
  Node* value = x.read(1);
  give_with_flags(x, x.apply(op, value, isolates ? x.negate(value) : x.plus(value, -1)));
  x.flags.set_carry(x.apply_number(isolates ? Op::ne : Op::eq, value, 0));
}

Node* low_bits(Lifter& x, Node* value, Node* count) {
  return x.bit_and(value, x.plus(lanes::shift_far(x, Op::shl, x.constant(value->width, 1), count), -1));
}

void zero_high_bits(Lifter& x) {
  Node* count = x.extract(x.read(2), 8);
  give_with_flags(x, low_bits(x, x.read(1), count));
  x.flags.set_carry(x.bit_not(x.apply_number(Op::ult, count, x.width())));
}

void extract_field(Lifter& x) {
  Node* control = x.read(2);
  Node* start = x.extract(control, 8);
  Node* moved = lanes::shift_far(x, Op::lshr, x.read(1), start);
  give_with_flags(x, low_bits(x, moved, x.extract(control, 8, 8)));
}

}  // namespace

void add_bit_rules(Rules<Lifter>& rules) {
  rules.add<shift, Op::shl>("shl");
  rules.add<shift, Op::lshr>("shr");
  rules.add<shift, Op::ashr>("sar");
  rules.add<shift_without_flags, Op::shl>("shlx");
  rules.add<shift_without_flags, Op::lshr>("shrx");
  rules.add<shift_without_flags, Op::ashr>("sarx");
  rules.add<shift_double, Op::shl>("shld");
  rules.add<shift_double, Op::lshr>("shrd");
  rules.add<rotate, true>("rol");
  rules.add<rotate, false>("ror");
  rules.add<rotate_without_flags>("rorx");
  rules.add<rotate_through_carry, true>("rcl");
  rules.add<rotate_through_carry, false>("rcr");
  rules.add<test_bit, Op::undefined>("bt");
  rules.add<test_bit, Op::bit_or>("bts");
  rules.add<test_bit, Op::bit_and>("btr");
  rules.add<test_bit, Op::bit_xor>("btc");
  rules.add<scan_bits, Op::trailing_zeros>("bsf");
  rules.add<scan_bits, Op::leading_zeros>("bsr");
  rules.add<count_bits, Op::trailing_zeros>("tzcnt");
  rules.add<count_bits, Op::leading_zeros>("lzcnt");
  rules.add<count_bits, Op::popcount>("popcnt");
  rules.add<and_with_inverse>("andn");
  rules.add<lowest_set_bit, Op::bit_and, true>("blsi");
  rules.add<lowest_set_bit, Op::bit_and, false>("blsr");
  rules.add<lowest_set_bit, Op::bit_xor, false>("blsmsk");
  rules.add<zero_high_bits>("bzhi");
  rules.add<extract_field>("bextr");
}

}  // namespace rea::native::x86
