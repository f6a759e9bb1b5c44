// Conditions, and choices by them.

#include <optional>

#include "workers/decompiler/rules/simplify.h"

namespace rea::decompiler {
namespace {

// A condition as the set of ways in which two values may stand for it to hold.
struct Relation {
  static constexpr unsigned less = 1, equal = 2, greater = 4, unordered = 8;
  enum class Order : std::uint8_t { any, is_unsigned, is_signed, floating };

  Node* a = nullptr;
  Node* b = nullptr;
  Order order = Order::any;
  unsigned holds = 0;

  [[nodiscard]] unsigned all() const { return order == Order::floating ? 15 : 7; }
  [[nodiscard]] Relation mirrored() const {
    return {b, a, order, (holds & (equal | unordered)) | (holds & less) << 2 | (holds & greater) >> 2};
  }
};

std::optional<Relation> relation_of(const Node* node, int depth = 0);

std::optional<Relation> combined_relation(const Node* node, int depth) {
  auto left = relation_of(node->operand(0), depth + 1);
  if (left && node->is_complement())
    return Relation{left->a, left->b, left->order, left->all() & ~left->holds};
  auto right = left ? relation_of(node->operand(1), depth + 1) : std::nullopt;
  if (!right) return std::nullopt;
  if (right->a != left->a) right = right->mirrored();
  if (right->a != left->a || right->b != left->b) return std::nullopt;
  if ((left->order == Relation::Order::floating) != (right->order == Relation::Order::floating))
    return std::nullopt;
  if (left->order == Relation::Order::any) left->order = right->order;
  if (right->order != Relation::Order::any && right->order != left->order) return std::nullopt;
  left->holds = node->op == Op::bit_and  ? left->holds & right->holds
                : node->op == Op::bit_or ? left->holds | right->holds
                                         : left->holds ^ right->holds;
  return left;
}

std::optional<Relation> relation_of(const Node* node, int depth) {
  using Order = Relation::Order;
  const auto as = [&](Order order, unsigned holds) {
    return Relation{node->operand(0), node->operand(1), order, holds};
  };
  switch (node->op) {
    case Op::eq: return as(Order::any, Relation::equal);
    case Op::ne: return as(Order::any, Relation::less | Relation::greater);
    case Op::ult: return as(Order::is_unsigned, Relation::less);
    case Op::ule: return as(Order::is_unsigned, Relation::less | Relation::equal);
    case Op::slt: return as(Order::is_signed, Relation::less);
    case Op::sle: return as(Order::is_signed, Relation::less | Relation::equal);
    case Op::feq: return as(Order::floating, Relation::equal);
    case Op::flt: return as(Order::floating, Relation::less);
    case Op::fle: return as(Order::floating, Relation::less | Relation::equal);
    case Op::funordered: return as(Order::floating, Relation::unordered);
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return depth < 4 ? combined_relation(node, depth) : std::nullopt;
    default: return std::nullopt;
  }
}

// Null if it takes more than one comparison.
Node* comparison_for(Expressions& make, Relation relation) {
  if (relation.holds == 0 || relation.holds == relation.all()) return make.truth(relation.holds != 0);
  if (relation.holds == Relation::unordered) return make.apply(Op::funordered, relation.a, relation.b);
  if (relation.order == Relation::Order::floating &&
      ((relation.holds & Relation::unordered) != 0 || relation.holds == 7)) {
    relation.holds ^= relation.all();
    Node* opposite = comparison_for(make, relation);
    return opposite != nullptr ? make.function().intern(Op::bit_xor, 1, {opposite, make.truth(true)})
                               : nullptr;
  }
  const bool is_float = relation.order == Relation::Order::floating;
  if (relation.holds == Relation::equal)
    return make.apply(is_float ? Op::feq : Op::eq, relation.a, relation.b);
  if (relation.holds == (Relation::less | Relation::greater))
    return is_float ? nullptr : make.apply(Op::ne, relation.a, relation.b);
  if ((relation.holds & Relation::greater) != 0) relation = relation.mirrored();
  const bool is_strict = relation.holds == Relation::less;
  if (is_float) return make.apply(is_strict ? Op::flt : Op::fle, relation.a, relation.b);
  if (relation.order == Relation::Order::is_signed)
    return make.apply(is_strict ? Op::slt : Op::sle, relation.a, relation.b);
  return make.apply(is_strict ? Op::ult : Op::ule, relation.a, relation.b);
}

}  // namespace

Node* simplify_logic(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  Node* b = node->operand(1);
  if (a == b) return node->op == Op::bit_xor ? make.truth(false) : a;
  if (b->is(node->op == Op::bit_and ? 1 : 0)) return a;
  if (b->is_constant() && node->op != Op::bit_xor) return b;
  if (node->is_complement() && a->is_complement()) return a->operand(0);
  if (const auto relation = relation_of(node)) {
    if (Node* comparison = comparison_for(make, *relation)) return comparison;
  }
  const auto are_opposite = [](const Node* one, const Node* other) {
    return one->is_complement() && one->operand(0) == other;
  };
  if (are_opposite(a, b) || are_opposite(b, a)) return make.truth(node->op != Op::bit_and);
  return nullptr;
}

Node* simplify_select(Expressions& make, Node* node) {
  Node* condition = node->operand(0);
  Node* a = node->operand(1);
  Node* b = node->operand(2);
  if (condition->is_constant()) return condition->is(1) ? a : b;
  if (a == b || b->op == Op::undefined) return a;
  if (a->op == Op::undefined) return b;
  if (condition->is_complement()) return make.select(condition->operand(0), b, a);
  if (node->width == 1) {
    if (a->is_constant())
      return a->is(1) ? make.bit_or(condition, b) : make.bit_and(make.bit_not(condition), b);
    if (b->is_constant())
      return b->is(1) ? make.bit_or(make.bit_not(condition), a) : make.bit_and(condition, a);
    return nullptr;
  }
  if (b->is(0) && a->is(1)) return make.zext(condition, node->width);
  if (a->is(0) && b->is(1)) return make.zext(make.bit_not(condition), node->width);
  if (a->op == Op::select && a->operand(0) == condition) return make.select(condition, a->operand(1), b);
  if (b->op == Op::select && b->operand(0) == condition) return make.select(condition, a, b->operand(2));
  if (a->op == Op::zext || b->op == Op::zext || (a->is_constant() && b->is_constant() && node->width == 64)) {
    const auto source_width = [](const Node* side) -> unsigned {
      return side->op == Op::zext ? side->operand(0)->width : 0;
    };
    unsigned width = std::max(source_width(a), source_width(b));
    if (width == 0 || (width == 1 && (a->possible | b->possible) > 1)) width = 32;
    Node* left = width < node->width ? unsigned_in(make, a, width) : nullptr;
    Node* right = left != nullptr ? unsigned_in(make, b, width) : nullptr;
    if (right != nullptr) return make.zext(make.select(condition, left, right), node->width);
  }
  return nullptr;
}

}  // namespace rea::decompiler
