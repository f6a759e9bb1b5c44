// Parts of values: what is left of subregisters and vector lanes.

#include <algorithm>

#include "workers/decompiler/rules/simplify.h"

namespace rea::decompiler {
namespace {

bool is_bitwise(Op op) {
  return op >= Op::bit_and && op <= Op::bit_xor;
}

// Whether the low bits of the result depend only on the low bits of the operands.
bool carries_upwards(const Node* node) {
  return (node->op >= Op::add && node->op <= Op::mul) || is_bitwise(node->op) ||
         node->is_by_constant(Op::shl);
}

// Whether computing only a part would be rid of a conversion. Otherwise it might just repeat the whole.
bool has_narrow_source(const Node* node, unsigned width, int depth = 0) {
  if (node->is_extension() || node->op == Op::concat) return node->operand(0)->width <= width || depth == 1;
  if (depth == 4 || !(carries_upwards(node) || node->op == Op::select)) return false;
  return std::ranges::any_of(
      node->operands, [&](const Node* operand) { return has_narrow_source(operand, width, depth + 1); });
}

Node* part_of_operation(Expressions& make, Node* a, unsigned width, unsigned from) {
  const auto part = [&](std::size_t index) { return make.extract(a->operand(index), width, from); };
  if (a->op == Op::select) {
    const bool are_constants = a->operand(1)->is_constant() && a->operand(2)->is_constant();
    if (a->width != 128 && !are_constants && !has_narrow_source(a, width)) return nullptr;
    Node* if_set = part(1);
    return make.select(a->operand(0), if_set, part(2));
  }
  if (!(from == 0 ? carries_upwards(a) : is_bitwise(a->op))) return nullptr;
  if (a->op == Op::shl && a->operand(1)->constant >= width) return make.constant(width, 0);
  if (a->width != 128 && !has_narrow_source(a, width)) return nullptr;
  Node* left = part(0);
  return make.apply(a->op, left, part(1));
}

// x86 divides a pair of registers, of which the upper has only the sign.
Node* narrow_signed_division(Expressions& make, Node* a, unsigned width) {
  Node* left = signed_in(make, a->operand(0), width);
  Node* right = signed_in(make, a->operand(1), width);
  if (left == nullptr || right == nullptr || width < 32) return nullptr;
  return make.function().make(a->op, width, {left, right}, a->constant);
}

Node* simplify_extract(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  const unsigned width = node->width;
  const auto from = static_cast<unsigned>(node->constant);
  if (a->op == Op::undefined) return make.undefined(width);
  if (width == 1) return make.apply_number(Op::ne, make.apply_number(Op::bit_and, a, Bits{1} << from), 0);
  if (a->operands.empty() || is_effect(a->op) || a->width == 80 || width == 80) return nullptr;
  Node* inner = a->operand(0);
  switch (a->op) {
    case Op::extract: return make.extract(inner, width, from + static_cast<unsigned>(a->constant));
    case Op::concat: return make.extract(a->operand(from / inner->width), width, from % inner->width);
    case Op::zext:
    case Op::sext:
      if (from + width <= inner->width) return make.extract(inner, width, from);
      if (from == 0) return make.function().make(a->op, width, {inner});
      if (inner->width == 1) return make.function().make(a->op, width, {inner});
      if (from < inner->width) return nullptr;
      inner = make.apply_number(Op::ashr, inner, inner->width - 1U);
      return inner->width < width ? make.sext(inner, width) : make.extract(inner, width);
    case Op::lshr:
    case Op::ashr:
    case Op::shl:
      if (a->operand(1)->is_constant() && a->operand(1)->constant % width == 0 &&
          a->operand(1)->constant < 128) {
        const auto amount = static_cast<unsigned>(a->operand(1)->constant);
        const unsigned moved = a->op == Op::shl ? from - amount : from + amount;
        if (moved < a->width) return make.extract(inner, width, moved);
      }
      break;
    case Op::sdiv:
    case Op::srem: return from == 0 ? narrow_signed_division(make, a, width) : nullptr;
    default: break;
  }
  return part_of_operation(make, a, width, from);
}

// The value that `part` is the given half of, if there is one.
Node* whole_of(Expressions& make, const Node* part, unsigned half) {
  if (part->op != Op::extract || part->constant / part->width % 2 != half || part->operand(0)->width == 80)
    return nullptr;
  return make.extract(part->operand(0), part->width * 2U,
                      static_cast<unsigned>(part->constant) - half * part->width);
}

Node* simplify_concat(Expressions& make, Node* node) {
  Node* low = node->operand(0);
  Node* high = node->operand(1);
  const unsigned half = low->width;
  if (high->is(0)) return make.zext(low, node->width);
  if (low->op == Op::undefined && high->op == Op::undefined) return make.undefined(node->width);
  if ((high->op == Op::ashr || high->op == Op::sext) && high == make.apply_number(Op::ashr, low, half - 1))
    return make.sext(low, node->width);
  if (Node* whole = whole_of(make, high, 1)) {
    Node* old_low = make.extract(whole, half);
    if (low == old_low) return whole;
    // `or al, 1`, for the whole register.
    if (is_bitwise(low->op) && low->operand(0) == old_low && low->operand(1)->is_constant()) {
      const Bits rest = low->op == Op::bit_and ? ~mask_of(half) : 0;
      return make.apply_number(low->op, whole, low->operand(1)->constant | rest);
    }
  }
  if (Node* whole = whole_of(make, low, 0)) {
    Node* old_high = make.extract(whole, half, half);
    if (high == old_high) return whole;
    if (is_bitwise(high->op) && high->operand(0) == old_high && high->operand(1)->is_constant()) {
      const Bits rest = high->op == Op::bit_and ? mask_of(half) : 0;
      return make.apply_number(high->op, whole, high->operand(1)->constant << half | rest);
    }
  }
  return nullptr;
}

Node* simplify_extension(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  if (a->width == node->width) return a;
  if (a->op == Op::zext || a->op == node->op) return make.function().make(a->op, node->width, a->operands);
  if (node->op == Op::sext && a->is_never_negative()) return make.zext(a, node->width);
  if (a->op != Op::extract || a->operand(0)->width != node->width || node->width > 64) return nullptr;
  Node* whole = a->operand(0);
  if (a->constant + a->width == whole->width)
    return make.apply_number(node->op == Op::zext ? Op::lshr : Op::ashr, whole, a->constant);
  return node->op == Op::zext && a->constant == 0 && whole->possible <= mask_of(a->width) ? whole : nullptr;
}

}  // namespace

Node* simplify_width(Expressions& make, Node* node) {
  if (node->op == Op::extract) return simplify_extract(make, node);
  return node->op == Op::concat ? simplify_concat(make, node) : simplify_extension(make, node);
}

}  // namespace rea::decompiler
