#include "workers/decompiler/ir/linear.h"

#include <algorithm>

namespace rea::decompiler {
namespace {

constexpr int deepest_sum = 5;

std::int64_t wrapped(Bits value, unsigned width) {
  return static_cast<std::int64_t>(as_signed(value, width));
}

}  // namespace

Term as_term(Node* value) {
  if (value->width > 64) return {value};
  if (value->is_by_constant(Op::mul)) return {value->operand(0), value->operand(1)->signed_number()};
  if (value->is_by_constant(Op::shl) && value->operand(1)->constant < value->width)
    return {value->operand(0), wrapped(Bits{1} << value->operand(1)->constant, value->width)};
  return {value};
}

Linear::Linear(Node* value, const IsWhole& is_whole) : width(value->width) {
  take_apart(value, 1, is_whole, 0);
}

void Linear::take_apart(Node* value, std::int64_t factor, const IsWhole& is_whole, int depth) {
  if (depth == deepest_sum || (depth > 0 && is_whole && is_whole(value))) return add(value, factor);
  const auto times = [&](std::int64_t other) { return wrapped(static_cast<Bits>(factor) * other, width); };
  if (value->op == Op::add || value->op == Op::sub) {
    take_apart(value->operand(0), factor, is_whole, depth + 1);
    take_apart(value->operand(1), times(value->op == Op::add ? 1 : -1), is_whole, depth + 1);
  } else if (const Term term = as_term(value); term.value != value) {
    take_apart(term.value, times(term.factor), is_whole, depth + 1);
  } else {
    add(value, factor);
  }
}

void Linear::add(Node* value, std::int64_t factor) {
  if (value->is_constant()) {
    offset = wrapped(value->constant * factor + offset, width);
    return;
  }
  auto known = std::ranges::find(terms, value, &Term::value);
  if (known == terms.end()) known = terms.insert(known, {value, 0});
  known->factor = wrapped(static_cast<Bits>(known->factor) + factor, width);
  if (known->factor == 0) terms.erase(known);
}

std::int64_t Linear::factor_of(const Node* value) const {
  const auto known = std::ranges::find(terms, value, &Term::value);
  return known != terms.end() ? known->factor : 0;
}

Node* Linear::build(Expressions& make) const {
  Node* sum = make.constant(width, 0);
  for (const auto& [value, factor] : terms) {
    if (factor > 0) sum = make.add(sum, make.apply_number(Op::mul, value, factor));
  }
  for (const auto& [value, factor] : terms) {
    if (factor < 0) sum = make.sub(sum, make.apply_number(Op::mul, value, -static_cast<Bits>(factor)));
  }
  return make.plus(sum, offset);
}

}  // namespace rea::decompiler
