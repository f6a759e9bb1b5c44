// Integer moves, arithmetic, logic and conditional selection.

#include "workers/native/semantics/arm64/lifter.h"

namespace rea::native::arm64 {
namespace {

// Aliases leave out the zero register: cmp has no destination, and neg has no left operand.
enum class Form : std::uint8_t { whole, without_destination, without_left };

Node* right_operand(Lifter& x) {
  return x.read_modified(x.last(), x.width());
}

Node* left_operand(Lifter& x, Form form) {
  return form == Form::without_left ? x.constant(x.width(), 0) : x.read(form == Form::whole ? 1 : 0);
}

// A logical instruction clears C, which is the inverse of our carry.
void set_logical_flags(Lifter& x, Node* result) {
  x.flags.set_by_result(result);
  x.flags.set_carry(x.truth(true));
}

void set_sum_flags(Lifter& x, Node* a, Node* b) {
  // This is how a comparison with a negative number is written.
  if (b->is_constant() && !b->is(0) && !b->is(decompiler::sign_bit(b->width)))
    return x.flags.set_by_subtraction(a, x.negate(b), nullptr);
  x.flags.set_by_addition(a, b, x.add(a, b));
  x.flags.set_carry(x.bit_not(x.flags.get(Flag::carry)));
}

void move(Lifter& x, bool inverts) {
  x.write(0, inverts ? x.bit_not(right_operand(x)) : right_operand(x));
}

void move_keeping(Lifter& x) {
  Node* kept = x.apply_number(Op::bit_and, x.read(0), ~(Bits{0xffff} << x[1].amount));
  x.write(0, x.bit_or(kept, right_operand(x)));
}

void load_address(Lifter& x, Address mask) {
  x.write(0, x.address(64, x.target() & mask));
}

// The variant with an s sets the flags.
void combine(Lifter& x, Op op, Form form, bool inverts) {
  Node* a = left_operand(x, form);
  Node* b = inverts ? x.bit_not(right_operand(x)) : right_operand(x);
  const bool only_compares = form == Form::without_destination;
  if (!only_compares) x.write(0, x.apply(op, a, b));
  if (!only_compares && x.variant() == 0) return;
  if (op == Op::add) return set_sum_flags(x, a, b);
  // Unoptimised code compares with subs, and leaves the difference unused.
  op == Op::sub ? x.flags.set_by_subtraction(a, b, nullptr) : set_logical_flags(x, x.apply(op, a, b));
}

void with_carry(Lifter& x, Op op, Form form) {
  Node* a = left_operand(x, form);
  Node* b = x.read(x.last());
  Node* borrow = x.flags.get(Flag::carry);
  Node* entering = op == Op::add ? x.bit_not(borrow) : borrow;
  if (x.variant() == 0) {
    Node* partial = x.apply(op, a, b);
    return x.write(0, x.apply(op, partial, x.zext(entering, x.width())));
  }
  if (op == Op::sub) return x.write(0, x.flags.subtract_with_borrow(a, b, borrow));
  x.write(0, x.flags.add_with_carry(a, b, entering));
  x.flags.set_carry(x.bit_not(x.flags.get(Flag::carry)));
}

// The product is added to the fourth operand or to 0, or subtracted from it.
void multiply(Lifter& x, Op op, Sign sign) {
  Node* a = lanes::extend(x, x.read(1), x.width(), sign);
  Node* product = x.mul(a, lanes::extend(x, x.read(2), x.width(), sign));
  if (x.statement.count == 4) return x.write(0, x.apply(op, x.read(3), product));
  x.write(0, op == Op::add ? product : x.negate(product));
}

void two_sources(Lifter& x, lanes::Binary operation) {
  Node* a = x.read(1);
  x.write(0, operation(x, a, right_operand(x)));
}

Node* unchanged(Expressions&, Node* a) {
  return a;
}

Node* incremented(Expressions& ir, Node* a) {
  return ir.plus(a, 1);
}

void choose(Lifter& x, lanes::Unary change) {
  Node* condition = x.condition(x.number(3));
  Node* first = x.read(1);
  x.write(0, x.select(condition, first, change(x, x.read(2))));
}

void change_if(Lifter& x, lanes::Unary change) {
  Node* condition = x.condition(x.number(2));
  Node* value = x.read(1);
  x.write(0, x.select(condition, change(x, value), value));
}

void set_if(Lifter& x, Sign sign) {
  x.write(0, lanes::extend(x, x.condition(x.number(1)), x.width(), sign));
}

template <Op Operation>
void compare_first_two(Lifter& x) {
  Node* a = x.read(0);
  Node* b = x.read_modified(x[1], x.width());
  Operation == Op::add ? set_sum_flags(x, a, b) : x.flags.set_by_subtraction(a, b, nullptr);
}

}  // namespace

void compare_conditionally(Lifter& x, void (*compare)(Lifter&)) {
  Node* condition = x.condition(x.number(3));
  x.set_flags_from(x.constant(32, x.number(2) << 28));
  const Flags::Values otherwise = x.flags.get_all();
  compare(x);
  x.flags.keep_if(condition, otherwise);
}

void add_arithmetic_rules(Rules<Lifter>& rules) {
  using enum Form;
  using enum Sign;
  rules.add<move, false>("mov movz");
  rules.add<move, true>("mvn movn");
  rules.add<move_keeping>("movk");
  rules.add<load_address, ~Address{0}>("adr");
  rules.add<load_address, ~Address{0xfff}>("adrp");
  rules.add<combine, Op::add, whole, false>("add{,s}");
  rules.add<combine, Op::add, without_destination, false>("cmn");
  rules.add<combine, Op::sub, whole, false>("sub{,s}");
  rules.add<combine, Op::sub, without_destination, false>("cmp");
  rules.add<combine, Op::sub, without_left, false>("neg{,s}");
  rules.add<combine, Op::bit_and, whole, false>("and{,s}");
  rules.add<combine, Op::bit_and, without_destination, false>("tst");
  rules.add<combine, Op::bit_and, whole, true>("bic{,s}");
  rules.add<combine, Op::bit_or, whole, false>("orr");
  rules.add<combine, Op::bit_or, whole, true>("orn");
  rules.add<combine, Op::bit_xor, whole, false>("eor");
  rules.add<combine, Op::bit_xor, whole, true>("eon");
  rules.add<with_carry, Op::add, whole>("adc{,s}");
  rules.add<with_carry, Op::sub, whole>("sbc{,s}");
  rules.add<with_carry, Op::sub, without_left>("ngc{,s}");
  rules.add<multiply, Op::add, as_signed>("mul madd smull smaddl");
  rules.add<multiply, Op::sub, as_signed>("mneg msub smnegl smsubl");
  rules.add<multiply, Op::add, as_unsigned>("umull umaddl");
  rules.add<multiply, Op::sub, as_unsigned>("umnegl umsubl");
  rules.add<two_sources, lanes::high_product<as_signed>>("smulh");
  rules.add<two_sources, lanes::high_product<as_unsigned>>("umulh");
  rules.add<two_sources, lanes::binary<Op::sdiv>>("sdiv");
  rules.add<two_sources, lanes::binary<Op::udiv>>("udiv");
  rules.add<choose, unchanged>("csel");
  rules.add<choose, incremented>("csinc");
  rules.add<choose, lanes::inverted>("csinv");
  rules.add<choose, lanes::negated>("csneg");
  rules.add<change_if, incremented>("cinc");
  rules.add<change_if, lanes::inverted>("cinv");
  rules.add<change_if, lanes::negated>("cneg");
  rules.add<set_if, as_unsigned>("cset");
  rules.add<set_if, as_signed>("csetm");
  rules.add<compare_conditionally, compare_first_two<Op::sub>>("ccmp");
  rules.add<compare_conditionally, compare_first_two<Op::add>>("ccmn");
}

}  // namespace rea::native::arm64
