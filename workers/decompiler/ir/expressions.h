#pragma once

#include <span>

#include "workers/decompiler/ir/function.h"

namespace rea::decompiler {

// Shorthand for making pure nodes. A number stands for a constant as wide as the other operand.
class Expressions {
 public:
  explicit Expressions(Function& function) : function_(function) {}

  [[nodiscard]] Function& function() const { return function_; }

  Node* constant(unsigned width, Bits value) { return function_.constant(width, value); }
  Node* truth(bool value) { return constant(1, value ? 1 : 0); }
  Node* undefined(unsigned width) { return function_.undefined(width); }
  Node* address(unsigned width, Address place) { return function_.intern(Op::address, width, {}, place); }

  // As wide as `a`, or one bit for a comparison.
  Node* apply(Op op, Node* a) { return function_.make(op, a->width, {a}); }
  Node* apply(Op op, Node* a, Node* b) {
    return function_.make(op, is_comparison(op) ? 1 : a->width, {a, b});
  }
  Node* apply_number(Op op, Node* a, Bits b) { return apply(op, a, constant(a->width, b)); }

  Node* add(Node* a, Node* b) { return apply(Op::add, a, b); }
  Node* sub(Node* a, Node* b) { return apply(Op::sub, a, b); }
  Node* mul(Node* a, Node* b) { return apply(Op::mul, a, b); }
  Node* bit_and(Node* a, Node* b) { return apply(Op::bit_and, a, b); }
  Node* bit_or(Node* a, Node* b) { return apply(Op::bit_or, a, b); }
  Node* bit_xor(Node* a, Node* b) { return apply(Op::bit_xor, a, b); }
  Node* bit_not(Node* a) { return apply_number(Op::bit_xor, a, ~Bits{0}); }
  Node* negate(Node* a) { return sub(constant(a->width, 0), a); }
  Node* plus(Node* a, std::int64_t offset) { return apply_number(Op::add, a, static_cast<Bits>(offset)); }
  Node* is_zero(Node* a) { return apply_number(Op::eq, a, 0); }
  Node* is_negative(Node* a) { return apply_number(Op::slt, a, 0); }
  Node* select(Node* condition, Node* a, Node* b) {
    return function_.make(Op::select, a->width, {condition, a, b});
  }

  // Each of these three accepts the width that `a` already has.
  Node* zext(Node* a, unsigned width) { return width == a->width ? a : function_.make(Op::zext, width, {a}); }
  Node* sext(Node* a, unsigned width) { return width == a->width ? a : function_.make(Op::sext, width, {a}); }
  Node* extract(Node* a, unsigned width, unsigned from = 0) {
    return width == a->width ? a : function_.make(Op::extract, width, {a}, from);
  }
  // Cut, or extended with zeros.
  Node* resize(Node* a, unsigned width) { return width < a->width ? extract(a, width) : zext(a, width); }
  Node* concat(Node* low, Node* high) { return function_.make(Op::concat, low->width * 2U, {low, high}); }

  // From a power of two of equal lanes, the lowest first.
  Node* pack(std::span<Node* const> lanes) {
    const std::size_t half = lanes.size() / 2;
    if (half == 0) return lanes.front();
    Node* low = pack(lanes.first(half));
    return concat(low, pack(lanes.subspan(half)));
  }

  // `whole` with `part` in place of the bits from `from` up, which is a multiple of the part's width.
  Node* insert(Node* whole, Node* part, unsigned from = 0) {
    if (part->width == whole->width) return part;
    const unsigned half = whole->width / 2U;
    Node* low = extract(whole, half);
    Node* high = extract(whole, half, half);
    return from < half ? concat(insert(low, part, from), high) : concat(low, insert(high, part, from - half));
  }

 private:
  Function& function_;
};

}  // namespace rea::decompiler
