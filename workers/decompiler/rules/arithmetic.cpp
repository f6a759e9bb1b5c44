// Sums and products. A constant moves to the outside of a sum, where the next one finds it.

#include "workers/decompiler/ir/linear.h"
#include "workers/decompiler/rules/simplify.h"

namespace rea::decompiler {
namespace {

bool is_choice_of_constants(const Node* node) {
  return node->op == Op::select && node->operand(1)->is_constant() && node->operand(2)->is_constant();
}

// x * 3 + x, and the like. Compilers multiply this way.
Node* merge_multiples(Expressions& make, Node* a, Node* b, bool subtracts) {
  const Term left = as_term(a);
  const Term right = as_term(b);
  if (left.value != right.value) return nullptr;
  const auto factor = static_cast<Bits>(left.factor);
  return make.apply_number(Op::mul, left.value, subtracts ? factor - right.factor : factor + right.factor);
}

// The same, and terms that cancel, deeper in a sum.
Node* merge_terms(Expressions& make, Node* node) {
  if (node->width > 64) return nullptr;
  const Linear left(node->operand(0));
  const Linear right(node->operand(1));
  const Linear whole(node);
  const bool cancels = whole.terms.size() + 2 <= left.terms.size() + right.terms.size();
  return cancels && whole.terms.size() <= 2 ? whole.build(make) : nullptr;
}

Node* add_constant(Expressions& make, Node* a, Node* b) {
  if (b->is(0)) return a;
  if (a->op == Op::address) return make.address(a->width, (a->constant + b->constant) & mask_of(a->width));
  if (a->is_by_constant(Op::add)) return make.add(a->operand(0), make.add(a->operand(1), b));
  if (a->op == Op::sub && a->operand(0)->is_constant())
    return make.sub(make.add(a->operand(0), b), a->operand(1));
  if (a->is_complement()) return make.sub(make.plus(b, -1), a->operand(0));
  if (is_choice_of_constants(a))
    return make.select(a->operand(0), make.add(a->operand(1), b), make.add(a->operand(2), b));
  return nullptr;
}

Node* simplify_add(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  Node* b = node->operand(1);
  if (b->is_constant()) return add_constant(make, a, b);
  if (Node* product = merge_multiples(make, a, b, false)) return product;
  for (const auto& [one, other] : {std::pair(a, b), std::pair(b, a)}) {
    if (other->is_negation()) return make.sub(one, other->operand(1));
    if (other->op == Op::sext && other->operand(0)->width == 1)
      return make.sub(one, make.zext(other->operand(0), node->width));
    if (other->is_complement()) return make.plus(make.sub(one, other->operand(0)), -1);
  }
  if (a->is_by_constant(Op::add)) return make.add(make.add(a->operand(0), b), a->operand(1));
  if (b->is_by_constant(Op::add)) return make.add(make.add(a, b->operand(0)), b->operand(1));
  return merge_terms(make, node);
}

// (x ^ s) - s, where s is all ones or all zeros.
Node* conditional_negation(Expressions& make, Node* a, Node* s) {
  if (a->op != Op::bit_xor || (a->operand(0) != s && a->operand(1) != s)) return nullptr;
  if (s->op != Op::ashr || !s->operand(1)->is(s->width - 1U)) return nullptr;
  Node* x = a->operand(a->operand(0) == s ? 1 : 0);
  return make.select(make.is_negative(s->operand(0)), make.negate(x), x);
}

Node* simplify_sub(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  Node* b = node->operand(1);
  if (b->is_constant()) return make.add(a, make.negate(b));
  if (a == b) return make.constant(node->width, 0);
  if (a->op == Op::address && b->op == Op::address)
    return make.constant(node->width, a->constant - b->constant);
  if (Node* product = merge_multiples(make, a, b, true)) return product;
  if (b->is_negation()) return make.add(a, b->operand(1));
  if (b->is_extension() && b->operand(0)->width == 1 && (b->op == Op::sext || a->is(0)))
    return b->op == Op::sext ? make.add(a, make.zext(b->operand(0), b->width))
                             : make.sext(b->operand(0), b->width);
  if (a->is(0) && b->op == Op::sub) return make.sub(b->operand(1), b->operand(0));
  if (a->is_by_constant(Op::add)) return make.add(make.sub(a->operand(0), b), a->operand(1));
  if (b->is_by_constant(Op::add)) return make.sub(make.sub(a, b->operand(0)), b->operand(1));
  if (Node* choice = conditional_negation(make, a, b)) return choice;
  return merge_terms(make, node);
}

Node* simplify_mul(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  Node* b = node->operand(1);
  if (!b->is_constant()) return nullptr;
  if (b->is(1)) return a;
  if (b->is_all_ones()) return make.negate(a);
  if (const Term term = as_term(a); term.value != a)
    return make.apply_number(Op::mul, term.value, b->constant * term.factor);
  if (a->is_negation()) return make.mul(a->operand(1), make.negate(b));
  if (is_power_of_two(b->constant)) return make.apply_number(Op::shl, a, bit_length(b->constant) - 1);
  return nullptr;
}

Node* simplify_unsigned_division(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  Node* b = node->operand(1);
  if (b->is_constant() && is_power_of_two(b->constant)) {
    return node->op == Op::udiv ? make.apply_number(Op::lshr, a, bit_length(b->constant) - 1)
                                : make.apply_number(Op::bit_and, a, b->constant - 1);
  }
  if (node->op == Op::udiv && b->is_constant() && a->is_by_constant(Op::lshr) &&
      a->operand(1)->constant + bit_length(b->constant) <= node->width)
    return make.apply_number(Op::udiv, a->operand(0), b->constant << a->operand(1)->constant);
  if (node->width < 16) return nullptr;
  Node* left = unsigned_in(make, a, node->width / 2U);
  Node* right = unsigned_in(make, b, node->width / 2U);
  if (left == nullptr || right == nullptr) return nullptr;
  return make.zext(make.function().make(node->op, left->width, {left, right}, node->constant), node->width);
}

}  // namespace

Node* simplify_arithmetic(Expressions& make, Node* node) {
  switch (node->op) {
    case Op::add: return simplify_add(make, node);
    case Op::sub: return simplify_sub(make, node);
    case Op::mul: return simplify_mul(make, node);
    case Op::udiv:
    case Op::urem: return simplify_unsigned_division(make, node);
    default: return nullptr;
  }
}

}  // namespace rea::decompiler
