#include "workers/native/semantics/flags.h"

namespace rea::native {

using decompiler::Builder;
using decompiler::Op;

namespace {

Node* sum_overflows(Builder& ir, Node* a, Node* b, Node* sum) {
  return ir.is_negative(ir.bit_and(ir.bit_xor(a, sum), ir.bit_xor(b, sum)));
}

Node* difference_overflows(Builder& ir, Node* a, Node* b, Node* difference) {
  return ir.is_negative(ir.bit_and(ir.bit_xor(a, b), ir.bit_xor(a, difference)));
}

}  // namespace

Node* Flags::of_result(Flag flag, Node* result) {
  Builder& ir = *builder_;
  switch (flag) {
    case Flag::zero:
    case Flag::below_or_equal: return ir.is_zero(result);
    case Flag::sign:
    case Flag::less: return ir.is_negative(result);
    case Flag::less_or_equal: return ir.apply_number(Op::sle, result, 0);
    case Flag::parity:
      return ir.is_zero(ir.apply_number(Op::bit_and, ir.apply(Op::popcount, ir.extract(result, 8)), 1));
    default: return ir.truth(false);
  }
}

Node* Flags::of_subtraction(Flag flag) {
  Builder& ir = *builder_;
  Node* a = pending_.a;
  Node* b = pending_.b;
  switch (flag) {
    case Flag::zero: return pending_.result != nullptr ? ir.is_zero(pending_.result) : ir.apply(Op::eq, a, b);
    case Flag::carry: return ir.apply(Op::ult, a, b);
    case Flag::below_or_equal: return ir.apply(Op::ule, a, b);
    case Flag::less: return ir.apply(Op::slt, a, b);
    case Flag::less_or_equal: return ir.apply(Op::sle, a, b);
    case Flag::overflow: return difference_overflows(ir, a, b, ir.sub(a, b));
    default: return of_result(flag, ir.sub(a, b));
  }
}

Node* Flags::of_addition(Flag flag) {
  Builder& ir = *builder_;
  Node* a = pending_.a;
  Node* b = pending_.b;
  Node* sum = pending_.result;
  const bool can_negate = b->is_constant() && !b->is(decompiler::sign_bit(b->width));
  switch (flag) {
    case Flag::carry:
      return b->is_constant() ? ir.apply(Op::ult, ir.bit_not(b), a) : ir.apply(Op::ult, sum, a);
    case Flag::overflow: return sum_overflows(ir, a, b, sum);
    case Flag::below_or_equal: return ir.bit_or(of_addition(Flag::carry), ir.is_zero(sum));
    case Flag::less:
      if (can_negate) return ir.apply(Op::slt, a, ir.negate(b));
      return ir.bit_xor(ir.is_negative(sum), sum_overflows(ir, a, b, sum));
    case Flag::less_or_equal:
      if (can_negate) return ir.apply(Op::sle, a, ir.negate(b));
      return ir.bit_or(of_addition(Flag::less), ir.is_zero(sum));
    default: return of_result(flag, sum);
  }
}

Node* Flags::get(Flag flag) {
  Builder& ir = *builder_;
  if (Node* carry = pending_.carry) {
    if (flag == Flag::carry) return carry;
    if (flag == Flag::below_or_equal) return ir.bit_or(carry, get(Flag::zero));
  }
  if (Node* overflow = pending_.overflow) {
    if (flag == Flag::overflow) return overflow;
    if (flag == Flag::less)
      return pending_.less != nullptr ? pending_.less : ir.bit_xor(get(Flag::sign), overflow);
    if (flag == Flag::less_or_equal) {
      Node* less = get(Flag::less);
      return ir.bit_or(less, get(Flag::zero));
    }
  }
  switch (pending_.source) {
    case Source::subtraction: return of_subtraction(flag);
    case Source::addition: return of_addition(flag);
    case Source::result: return of_result(flag, pending_.result);
    default: return ir.read(flag_variable(flag));
  }
}

Flags::Values Flags::get_all() {
  Values values{};
  for (unsigned index = 0; index < count_; ++index) values[index] = get(static_cast<Flag>(index));
  return values;
}

Node* Flags::add_with_carry(Node* a, Node* b, Node* carry) {
  Builder& ir = *builder_;
  Node* partial = ir.add(a, b);
  Node* sum = ir.add(partial, ir.zext(carry, a->width));
  set_by_result(sum);
  Node* first = ir.apply(Op::ult, partial, a);
  set_carry(ir.bit_or(first, ir.apply(Op::ult, sum, partial)));
  set_overflow(sum_overflows(ir, a, b, sum));
  return sum;
}

Node* Flags::subtract_with_borrow(Node* a, Node* b, Node* borrow) {
  Builder& ir = *builder_;
  Node* partial = ir.sub(a, b);
  Node* difference = ir.sub(partial, ir.zext(borrow, a->width));
  // This is how numbers of two words are compared, so the conditions are written as comparisons.
  Node* tips = ir.bit_and(ir.apply(Op::eq, a, b), borrow);
  Node* below = ir.bit_or(ir.apply(Op::ult, a, b), tips);
  Node* less = ir.bit_or(ir.apply(Op::slt, a, b), tips);
  set_by_result(difference);
  set_carry(below);
  set_overflow(ir.bit_xor(less, ir.is_negative(difference)));
  pending_.less = less;
  return difference;
}

void Flags::set_zero(Node* value) {
  const Values old = get_all();
  const auto kept = [&](Flag flag) { return old[static_cast<unsigned>(flag)]; };
  set_each(value, kept(Flag::carry), kept(Flag::sign), kept(Flag::overflow), kept(Flag::parity));
}

void Flags::set_each(Node* zero, Node* carry, Node* sign, Node* overflow, Node* parity) {
  Builder& ir = *builder_;
  Node* less = ir.bit_xor(sign, overflow);
  set_all({zero, carry, sign, overflow, ir.bit_or(carry, zero), less, ir.bit_or(less, zero), parity});
}

void Flags::set_all(const Values& values) {
  pending_ = {};
  for (unsigned index = 0; index < count_; ++index)
    builder_->write(flag_variable(static_cast<Flag>(index)), values[index]);
}

void Flags::set_undefined() {
  Values values;
  values.fill(builder_->undefined(1));
  set_all(values);
}

void Flags::keep_if(Node* condition, const Values& otherwise) {
  Values values = get_all();
  for (unsigned index = 0; index < count_; ++index)
    values[index] = builder_->select(condition, values[index], otherwise[index]);
  set_all(values);
}

void Flags::flush() {
  if (pending_.source != Source::variables || pending_.carry != nullptr || pending_.overflow != nullptr)
    set_all(get_all());
}

}  // namespace rea::native
