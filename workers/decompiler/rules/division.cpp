// Compilers divide by a constant with a product and shifts. A match is proved for every dividend before it is
// taken, after Granlund and Montgomery, "Division by Invariant Integers using Multiplication".

#include <optional>

#include "workers/decompiler/ir/linear.h"
#include "workers/decompiler/rules/simplify.h"

namespace rea::decompiler {
namespace {

// Exactly floor(x * multiplier / 2^shift).
struct Fraction {
  Node* x = nullptr;
  SignedBits multiplier = 0;
  unsigned shift = 0;
  bool is_signed = false;

  [[nodiscard]] Bits size() const { return static_cast<Bits>(multiplier < 0 ? -multiplier : multiplier); }
  // Enough to hold its value.
  [[nodiscard]] int bits() const {
    const unsigned own = is_signed ? x->width : bit_length(x->possible);
    return static_cast<int>(own + bit_length(size())) - static_cast<int>(shift);
  }
};

std::optional<Fraction> fraction_of(const Node* node, int depth = 0);

std::optional<Fraction> product_fraction(const Node* node) {
  Node* x = node->operand(0);
  const bool is_signed = x->op == Op::sext;
  const Bits factor = node->operand(1)->constant;
  const Fraction product{x->is_extension() ? x->operand(0) : x,
                         is_signed ? as_signed(factor, node->width) : static_cast<SignedBits>(factor), 0,
                         is_signed};
  const bool is_exact = bit_length(factor) <= 64 || (is_signed && bit_length(product.size()) <= 64);
  return is_exact && product.x->width >= 8 && product.bits() <= node->width ? std::optional(product)
                                                                            : std::nullopt;
}

// A multiplier with one bit too many is applied in two steps.
std::optional<Fraction> sum_fraction(const Node* node, int depth) {
  for (const std::size_t side : {0U, 1U}) {
    auto part = fraction_of(node->operand(side), depth + 1);
    if (!part || part->shift > 64) continue;
    const Node* other = node->operand(1 - side);
    const auto is_x = [&](const Node* value) {
      return value == part->x ||
             (value->op == (part->is_signed ? Op::sext : Op::zext) && value->operand(0) == part->x);
    };
    const bool is_proper = part->size() >> part->shift == 0;
    part->multiplier += SignedBits{1} << part->shift;
    if (is_x(other) && part->bits() <= node->width) return part;
    const bool is_average = other->op == Op::lshr && other->operand(1)->is(1) &&
                            other->operand(0)->op == Op::sub && is_x(other->operand(0)->operand(0)) &&
                            other->operand(0)->operand(1) == node->operand(side);
    if (!is_average || part->is_signed || !is_proper) continue;
    ++part->shift;
    return part;
  }
  return std::nullopt;
}

std::optional<Fraction> fraction_of(const Node* node, int depth) {
  if (depth == 6) return std::nullopt;
  if (node->is_by_constant(Op::mul)) return product_fraction(node);
  if (node->op == Op::add) return sum_fraction(node, depth);
  const bool is_shift = node->is_by_constant(Op::lshr) || node->is_by_constant(Op::ashr);
  if (!is_shift && node->op != Op::extract && !node->is_extension()) return std::nullopt;

  const Node* inner = node->operand(0);
  Bits amount = is_shift ? node->operand(1)->constant : node->constant;
  // The low part of a logical shift has no more of the zeros than an arithmetic one would have.
  if (node->is_truncation() && inner->is_by_constant(Op::lshr) &&
      inner->operand(1)->constant + node->width <= inner->width) {
    amount = inner->operand(1)->constant;
    inner = inner->operand(0);
  }
  auto fraction = amount < inner->width ? fraction_of(inner, depth + 1) : std::nullopt;
  if (!fraction) return std::nullopt;
  const bool takes_sign = node->op == Op::ashr || node->op == Op::sext;
  if (node->op != Op::extract && takes_sign != fraction->is_signed) return std::nullopt;
  fraction->shift += static_cast<unsigned>(amount);
  return fraction->shift < 128 && (node->op != Op::extract || fraction->bits() <= node->width) ? fraction
                                                                                               : std::nullopt;
}

// The divisor that the fraction equals for dividends up to `greatest`, or 0.
Bits divisor_of(const Fraction& fraction, Bits greatest) {
  if (fraction.multiplier <= 0 || is_power_of_two(fraction.size()) || greatest < 3) return 0;
  const Bits scale = Bits{1} << fraction.shift;
  const Bits divisor = scale / fraction.size() + 1;
  const Bits error = fraction.size() - scale % fraction.size();
  const bool is_exact = error <= (fraction.is_signed ? scale : scale - 1) / greatest;
  return is_exact && divisor >= 3 && divisor < greatest ? divisor : 0;
}

// Whether `node` is `sign` (1 or -1) where x is negative, and 0 elsewhere.
bool is_sign_of(const Node* node, const Node* x, int sign, int depth = 0) {
  if (depth == 3) return false;
  if (node->op == (sign > 0 ? Op::zext : Op::sext) || node->is_truncation())
    return is_sign_of(node->operand(0), x, sign, depth + 1);
  const Node* source = nullptr;
  if (node->op == (sign > 0 ? Op::lshr : Op::ashr) && node->operand(1)->is(node->width - 1U))
    source = node->operand(0);
  if (node->op == Op::slt && node->operand(1)->is(0)) source = node->operand(0);
  if (source == nullptr) return false;
  if (source == x || (source->op == Op::sext && source->operand(0) == x)) return true;
  const auto fraction = fraction_of(source);
  return fraction && fraction->is_signed && fraction->x == x && fraction->multiplier > 0;
}

Node* signed_quotient(Expressions& make, const Node* floor, const Node* correction, int sign) {
  const auto fraction = fraction_of(floor);
  if (!fraction || !fraction->is_signed || !is_sign_of(correction, fraction->x, sign)) return nullptr;
  const Bits divisor = divisor_of(*fraction, sign_bit(fraction->x->width));
  if (divisor == 0) return nullptr;
  Node* quotient = make.apply_number(Op::sdiv, fraction->x, divisor);
  return floor->width < quotient->width ? make.extract(quotient, floor->width)
                                        : make.sext(quotient, floor->width);
}

// Whether `node` is 2^k - 1 where x is negative, and 0 elsewhere.
bool is_bias(const Node* node, const Node* x, unsigned k) {
  if (k == 1) return is_sign_of(node, x, 1);
  if (node->op == Op::bit_and && node->operand(1)->is(mask_of(k))) return is_sign_of(node->operand(0), x, -1);
  return node->op == Op::lshr && node->operand(1)->is(node->width - k) && is_sign_of(node->operand(0), x, -1);
}

// The x of `x < 0 ? if_negative : otherwise`, whichever way round that is written.
struct BySign {
  Node* x = nullptr;
  Node* if_negative = nullptr;
  Node* otherwise = nullptr;
};

std::optional<BySign> by_sign(const Node* node) {
  if (node->op != Op::select || node->operand(0)->op != Op::slt) return std::nullopt;
  const Node* test = node->operand(0);
  if (test->operand(1)->is(0)) return BySign{test->operand(0), node->operand(1), node->operand(2)};
  if (test->operand(0)->is_all_ones()) return BySign{test->operand(1), node->operand(2), node->operand(1)};
  return std::nullopt;
}

// The x of a value that is ready to be shifted right by k, rounding towards zero.
Node* unbiased(Expressions& make, const Node* node, unsigned k) {
  if (k == 0 || k + 1 >= node->width) return nullptr;
  if (const auto choice = by_sign(node)) {
    const bool is_match = choice->otherwise == choice->x &&
                          choice->if_negative == make.apply_number(Op::add, choice->x, mask_of(k));
    return is_match ? choice->x : nullptr;
  }
  if (node->op != Op::add) return nullptr;
  for (const std::size_t side : {0U, 1U}) {
    if (is_bias(node->operand(1 - side), node->operand(side), k)) return node->operand(side);
  }
  return nullptr;
}

// x - x / y * y
Node* remainder(Expressions& make, Node* x, Node* product, bool is_added) {
  const auto of = [&](const Node* quotient, const Node* divisor) -> Node* {
    if ((quotient->op != Op::udiv && quotient->op != Op::sdiv) || quotient->operand(0) != x ||
        quotient->operand(1) != divisor)
      return nullptr;
    return make.function().make(quotient->op == Op::udiv ? Op::urem : Op::srem, x->width, quotient->operands,
                                quotient->constant);
  };
  if (const Term term = as_term(product); term.value != product) {
    if (!is_division(term.value->op)) return nullptr;
    const auto factor = static_cast<Bits>(term.factor);
    return of(term.value, make.constant(x->width, is_added ? -factor : factor));
  }
  if (is_added || product->op != Op::mul) return nullptr;
  Node* found = of(product->operand(0), product->operand(1));
  return found != nullptr ? found : of(product->operand(1), product->operand(0));
}

Node* division_in_difference(Expressions& make, Node* a, Node* b) {
  if (Node* found = remainder(make, a, b, false)) return found;
  if (Node* quotient = signed_quotient(make, a, b, -1)) return quotient;
  if (Node* quotient = signed_quotient(make, b, a, -1)) return make.negate(quotient);
  // (x + bias & mask) - bias
  const bool is_cast = a->op == Op::zext && a->operand(0)->width >= 8;
  if (!is_cast && !(a->is_by_constant(Op::bit_and) && is_power_of_two(a->operand(1)->constant + 1)))
    return nullptr;
  const unsigned k = is_cast ? a->operand(0)->width : bit_length(a->operand(1)->constant);
  Node* x = is_cast ? (a->operand(0)->is_truncation() ? a->operand(0)->operand(0) : nullptr) : a->operand(0);
  x = x != nullptr && x->width == a->width ? unbiased(make, x, k) : nullptr;
  return x != nullptr && is_bias(b, x, k) ? make.apply_number(Op::srem, x, Bits{1} << k) : nullptr;
}

// arm64 takes the remainder of the magnitude, and then gives it the sign.
Node* remainder_by_choice(Expressions& make, Node* node) {
  const auto choice = by_sign(node);
  if (!choice) return nullptr;
  const bool is_negated = choice->x->is_negation();
  Node* x = is_negated ? choice->x->operand(1) : choice->x;
  Node* positive = is_negated ? choice->if_negative : choice->otherwise;
  Node* negative = is_negated ? choice->otherwise : choice->if_negative;
  if (!positive->is_by_constant(Op::bit_and) || positive->operand(0) != x || !negative->is_negation())
    return nullptr;
  Node* mask = positive->operand(1);
  if (!is_power_of_two(mask->constant + 1) || mask->constant + 1 >= sign_bit(x->width)) return nullptr;
  const bool is_match = negative->operand(1) == make.bit_and(make.negate(x), mask) ||
                        (mask->is(1) && negative->operand(1) == positive);
  return is_match ? make.apply_number(Op::srem, x, mask->constant + 1) : nullptr;
}

}  // namespace

Node* recover_division(Expressions& make, Node* node) {
  Node* a = node->operand(0);
  switch (node->op) {
    case Op::lshr:
    case Op::extract: {
      const auto fraction = fraction_of(node);
      const Bits divisor =
          fraction && !fraction->is_signed ? divisor_of(*fraction, fraction->x->possible) : 0;
      return divisor != 0 ? make.resize(make.apply_number(Op::udiv, fraction->x, divisor), node->width)
                          : nullptr;
    }
    case Op::ashr: {
      const Bits k = node->operand(1)->constant;
      Node* x =
          node->operand(1)->is_constant() && k < 128 ? unbiased(make, a, static_cast<unsigned>(k)) : nullptr;
      return x != nullptr ? make.apply_number(Op::sdiv, x, Bits{1} << k) : nullptr;
    }
    case Op::bit_and: {
      const Bits step = -node->operand(1)->constant & mask_of(node->width);
      Node* x = node->operand(1)->is_constant() && is_power_of_two(step)
                    ? unbiased(make, a, bit_length(step) - 1)
                    : nullptr;
      return x != nullptr ? make.apply_number(Op::mul, make.apply_number(Op::sdiv, x, step), step) : nullptr;
    }
    case Op::add:
      for (const auto& [one, other] : {std::pair(a, node->operand(1)), std::pair(node->operand(1), a)}) {
        if (Node* quotient = signed_quotient(make, one, other, 1)) return quotient;
        if (Node* found = remainder(make, one, other, true)) return found;
      }
      return nullptr;
    case Op::sub: return division_in_difference(make, a, node->operand(1));
    case Op::select: return remainder_by_choice(make, node);
    default: return nullptr;
  }
}

}  // namespace rea::decompiler
