// Integer arithmetic and logic.

#include "workers/native/semantics/x86/lifter.h"

namespace rea::native::x86 {
namespace {

void combine(Lifter& x, Op op, Node* value) {
  Node* old = x.modify(x[0], op, value);
  Node* result = x.apply(op, old, value);
  if (op == Op::add) return x.flags.set_by_addition(old, value, result);
  op == Op::sub ? x.flags.set_by_subtraction(old, value, result) : x.flags.set_by_result(result);
}

void two_operands(Lifter& x, Op op) {
  const bool clears = ((op == Op::sub || op == Op::bit_xor) && x[0].is_same_register(x[1]));
  const bool fills = op == Op::bit_or && x[1].is_immediate() && x[1].value == -1 && !x[0].is_memory();
  if (!clears && !fills) return combine(x, op, x.read(1));
  Node* result = x.constant(x.width(), fills ? ~Bits{0} : 0);
  x.write(0, result);
  x.flags.set_by_result(result);
}

void step_by_one(Lifter& x, Op op) {
  Node* carry = x.flags.get(Flag::carry);
  combine(x, op, x.constant(x.width(), 1));
  x.flags.set_carry(carry);
}

void with_carry(Lifter& x, Op op) {
  Node* carry = x.flags.get(Flag::carry);
  if (op == Op::sub && x[0].is_same_register(x[1])) {
    Node* mask = x.sext(carry, x.width());
    x.write(0, mask);
    x.flags.set_by_result(mask);
    return x.flags.set_carry(carry);
  }
  Node* value = x.read(1);
  const bool is_atomic = x.statement.is_locked && x[0].is_memory();
  Node* old = is_atomic ? x.modify(x[0], op, x.add(value, x.zext(carry, x.width()))) : x.read(0);
  Node* result = op == Op::add ? x.flags.add_with_carry(old, value, carry)
                               : x.flags.subtract_with_borrow(old, value, carry);
  if (!is_atomic) x.write(0, result);
}

// adcx and adox, which carry through one flag and leave the others.
void add_through(Lifter& x, Flag flag) {
  Node* old = x.read(0);
  Node* partial = x.add(old, x.read(1));
  Node* sum = x.add(partial, x.zext(x.flags.get(flag), x.width()));
  Node* first = x.apply(Op::ult, partial, old);
  Node* carry = x.bit_or(first, x.apply(Op::ult, sum, partial));
  x.write(0, sum);
  flag == Flag::carry ? x.flags.set_carry(carry) : x.flags.set_overflow(carry);
}

void compare(Lifter& x) {
  Node* left = x.read(0);
  x.flags.set_by_subtraction(left, x.read(1), nullptr);
}

void test(Lifter& x) {
  Node* left = x.read(0);
  if (left == x.state.x87_codes && x[1].is_immediate()) return test_x87_codes(x, x.control_byte());
  x.flags.set_by_result(x[0].is_same_register(x[1]) ? left : x.bit_and(left, x.read(1)));
}

void negate_operand(Lifter& x) {
  if (x.statement.is_locked) return x.intrinsic();
  Node* value = x.read(0);
  x.write(0, x.negate(value));
  x.flags.set_by_subtraction(x.constant(x.width(), 0), value, nullptr);
}

void invert_operand(Lifter& x) {
  x.modify(x[0], Op::bit_xor, x.constant(x.width(), ~Bits{0}));
}

// The other flags are undefined, so they may as well be those of the result.
void set_product_flags(Lifter& x, Node* low, Node* wide, Sign sign) {
  Node* overflows = sign == Sign::as_signed
                        ? x.apply(Op::ne, wide, x.sext(low, wide->width))
                        : x.apply_number(Op::ne, x.extract(wide, low->width, low->width), 0);
  x.flags.set_by_result(low);
  x.flags.set_carry(overflows);
  x.flags.set_overflow(overflows);
}

// Where the upper half of a product or a dividend lies.
Operand upper_accumulator(unsigned width) {
  return width == 8 ? ah : general(dx, width);
}

void multiply(Lifter& x, Sign sign) {
  const unsigned count = x.statement.count;
  const unsigned width = x.width();
  Node* a = x.read(count == 1 ? general(ax, width) : x[count - 2]);
  Node* b = x.read(x.last());
  Node* low = x.mul(a, b);
  Node* wide = lanes::widened(x, Op::mul, a, b, sign);
  if (count > 1) {
    x.write(0, low);
  } else if (width == 8) {
    x.write(general(ax, 16), wide);
  } else {
    x.write(general(ax, width), low);
    x.write(general(dx, width), x.extract(wide, width, width));
  }
  set_product_flags(x, low, wide, sign);
}

void multiply_without_flags(Lifter& x) {
  Node* a = x.read(general(dx, x.width()));
  Node* b = x.read(2);
  x.write(1, x.mul(a, b));
  x.write(0, lanes::high_product<Sign::as_unsigned>(x, a, b));
}

void divide(Lifter& x, Sign sign) {
  const unsigned width = x.width();
  Node* divisor = lanes::extend(x, x.read(0), width * 2, sign);
  Node* low = x.read(general(ax, width));
  Node* dividend = width == 8 ? x.read(general(ax, 16)) : x.concat(low, x.read(upper_accumulator(width)));
  const bool is_signed = sign == Sign::as_signed;
  x.write(general(ax, width), x.extract(x.apply(is_signed ? Op::sdiv : Op::udiv, dividend, divisor), width));
  x.write(upper_accumulator(width),
          x.extract(x.apply(is_signed ? Op::srem : Op::urem, dividend, divisor), width));
  x.flags.set_undefined();
}

void change_carry(Lifter& x) {
  x.flags.set_carry(x.variant() == 2 ? x.bit_not(x.flags.get(Flag::carry)) : x.truth(x.variant() == 1));
}

}  // namespace

void add_arithmetic_rules(Rules<Lifter>& rules) {
  rules.add<two_operands, Op::add>("add");
  rules.add<two_operands, Op::sub>("sub");
  rules.add<two_operands, Op::bit_and>("and");
  rules.add<two_operands, Op::bit_or>("or");
  rules.add<two_operands, Op::bit_xor>("xor");
  rules.add<step_by_one, Op::add>("inc");
  rules.add<step_by_one, Op::sub>("dec");
  rules.add<with_carry, Op::add>("adc");
  rules.add<with_carry, Op::sub>("sbb");
  rules.add<add_through, Flag::carry>("adcx");
  rules.add<add_through, Flag::overflow>("adox");
  rules.add<compare>("cmp");
  rules.add<test>("test");
  rules.add<negate_operand>("neg");
  rules.add<invert_operand>("not");
  rules.add<multiply, Sign::as_unsigned>("mul");
  rules.add<multiply, Sign::as_signed>("imul");
  rules.add<multiply_without_flags>("mulx");
  rules.add<divide, Sign::as_unsigned>("div");
  rules.add<divide, Sign::as_signed>("idiv");
  rules.add<change_carry>("{clc,stc,cmc}");
}

}  // namespace rea::native::x86
