#include <fmt/core.h>

#include "workers/decompiler/c/expression_writer.h"

namespace rea::decompiler::c {
namespace {

// How likely it is that the source had this bound, rather than the one beside it.
int roundness(Bits value, unsigned width, bool is_upper) {
  if (value == 0) return 3;
  if (width == 8 &&
      std::string_view(is_upper ? "9zZfF~" : "0aA ").find(static_cast<char>(value)) != std::string_view::npos)
    return 2;
  const Bits size = (value & sign_bit(width)) != 0 ? -value & mask_of(width) : value;
  return size % 10 == 0 || (size >= 8 && is_power_of_two(size)) ? 1 : 0;
}

}  // namespace

Text ExpressionWriter::truth_value(Node* node) {
  const Text text = condition(node, false, true);
  return text.is_unsigned_value ? text
                                : truth(text.within(Precedence::shift) + " != 0", Precedence::equality);
}

// The result is an unsigned value if it is 0 or 1.
Text ExpressionWriter::condition(Node* node, bool is_negated, bool is_definition) {
  if (is_definition || !variables_.is_named(node)) {
    if (node->is_complement()) return condition(node->operand(0), !is_negated);
    if (is_comparison(node->op))
      return node->op >= Op::feq ? float_comparison(node, is_negated) : comparison(node, is_negated);
    if (node->op == Op::bit_xor) {
      const Text left = value(node->operand(0));
      return truth(
          binary(left, is_negated ? "==" : "!=", value(node->operand(1)), Precedence::equality, left.type)
              .code,
          Precedence::equality);
    }
    if (node->op == Op::bit_and || node->op == Op::bit_or) {
      const bool needs_both = (node->op == Op::bit_and) != is_negated;
      const Precedence precedence = needs_both ? Precedence::both : Precedence::either;
      const Text left = condition(node->operand(0), is_negated);
      return truth(binary(left, needs_both ? "&&" : "||", condition(node->operand(1), is_negated), precedence,
                          left.type)
                       .code,
                   precedence);
    }
  }
  const Text text = value(node);
  return is_negated ? truth("!" + text.within(Precedence::prefix), Precedence::prefix) : text;
}

Text ExpressionWriter::float_comparison(Node* node, bool is_negated) {
  Text left = floating(node->operand(0));
  Text right = floating(node->operand(1));
  if (node->op == Op::funordered)
    return truth(fmt::format("{}{}({}, {})", is_negated ? "!" : "", unit_.helper("isunordered"), left.code,
                             right.code),
                 Precedence::prefix);
  if (node->op == Op::feq)
    return truth(binary(left, is_negated ? "!=" : "==", right, Precedence::equality, left.type).code,
                 Precedence::equality);
  const bool is_reversed = node->operand(0)->is_constant();
  if (is_reversed) std::swap(left, right);
  const std::string op = std::string(is_reversed ? ">" : "<") + (node->op == Op::fle ? "=" : "");
  const std::string code = binary(left, op, right, Precedence::order, left.type).code;
  // With a NaN, `!(a < b)` is not `a >= b`.
  return is_negated ? truth("!(" + code + ")", Precedence::prefix) : truth(code, Precedence::order);
}

// `left op right`, or with `is_reversed`, the same said as `right op left`.
Text ExpressionWriter::compare(Op op, Text left, Text right, unsigned width, bool is_reversed) {
  const bool is_equality = op == Op::eq || op == Op::ne;
  const bool is_signed = op == Op::slt || op == Op::sle;
  const auto is_pointer = [](const Text& side) { return side.type->is_pointer(); };
  if (is_pointer(left) && is_pointer(right) && !is_signed) {
    right = convert(right, width, left.type);
  } else {
    left = as_integer(left, width);
    right = as_integer(right, width);
    if (!is_equality || common(left.type, right.type)->width != width)
      make_comparable(left, right, width,
                      is_equality
                          ? (left.is_signed_value && !(left.is_unsigned_value && right.is_unsigned_value)) ||
                                (right.is_signed_value && !right.is_unsigned_value)
                          : is_signed);
  }
  if (is_reversed) std::swap(left, right);
  const std::string symbol =
      is_equality ? (op == Op::eq ? "==" : "!=")
                  : std::string(is_reversed ? ">" : "<") + (op == Op::ule || op == Op::sle ? "=" : "");
  const Precedence precedence = is_equality ? Precedence::equality : Precedence::order;
  return truth(binary(left, symbol, right, precedence, left.type).code, precedence);
}

// `node op constant`, or with `is_reversed`, `constant op node`.
Text ExpressionWriter::compare_with_constant(Op op, Node* node, Bits constant, bool is_reversed) {
  const unsigned width = node->width;
  const bool is_equality = op == Op::eq || op == Op::ne;
  Text text = value(node);
  if (is_equality && constant == 0) {
    if (!text.type->is_pointer()) text = as_integer(text, width);
    if (text.type->is_integer() && !text.is_signed_value) text = read_as(text, width, false);
    if (op == Op::eq) return truth("!" + text.within(Precedence::prefix), Precedence::prefix);
    text.is_unsigned_value = false;
    // The usual sign that it is no mistake for ==.
    return text.precedence == Precedence::assignment ? exact("(" + text.code + ")", types.integer(32, true))
                                                     : text;
  }
  const bool is_strict = op == Op::slt || op == Op::ult;
  const bool is_signed =
      is_equality ? text.is_signed_value && !text.is_unsigned_value : op == Op::slt || op == Op::sle;
  const Bits neighbour = (is_strict == is_reversed ? constant + 1 : constant - 1) & mask_of(width);
  const Bits least = is_signed ? sign_bit(width) : 0;
  const bool wraps = (is_strict == is_reversed ? neighbour : constant) == least;
  if (!is_equality && !wraps &&
      roundness(neighbour, width, is_reversed != is_strict) >
          roundness(constant, width, is_reversed == is_strict)) {
    constant = neighbour;
    op = is_signed ? (is_strict ? Op::sle : Op::slt) : (is_strict ? Op::ule : Op::ult);
  }
  const bool is_letter = width == 8 && text.type->is_byte();
  const bool is_error = is_equality && width >= 32 && constant == mask_of(width);
  const Text bound = literal(constant, width, is_signed || is_error,
                             is_letter                                ? Notation::character
                             : text.precedence == Precedence::bit_and ? Notation::mask
                                                                      : Notation::number);
  return is_reversed ? compare(op, bound, text, width, true) : compare(op, text, bound, width, false);
}

// `(unsigned)(x - low) < length`, as two comparisons.
std::optional<Text> ExpressionWriter::range_check(Node* node, bool is_negated) {
  const bool is_outside = node->operand(0)->is_constant();
  const Node* sum = node->operand(is_outside ? 1 : 0);
  const Node* length = node->operand(is_outside ? 0 : 1);
  if (node->op != Op::ult || !length->is_constant() || !is_inline(sum, Op::add) ||
      !sum->operand(1)->is_constant())
    return std::nullopt;
  Node* x = sum->operand(0);
  const Bits low = -sum->operand(1)->constant & mask_of(sum->width);
  const Bits high = low + length->constant - (is_outside ? 0 : 1);
  if (x->is_extension() && !variables_.is_named(x) && x->operand(0)->width >= 8) x = x->operand(0);
  if (!variables_.is_named(x) || !scope_.of(x).type->is_integer() || high < low || high >= sign_bit(x->width))
    return std::nullopt;
  const Text subject = value(x);
  const auto against = [&](std::string_view op, Bits bound) {
    return binary(subject, op,
                  literal(bound, x->width, false, x->width == 8 ? Notation::character : Notation::number),
                  Precedence::order, subject.type);
  };
  if (is_outside != is_negated)
    return truth(binary(against("<", low), "||", against(">", high), Precedence::either, subject.type).code,
                 Precedence::either);
  return truth(binary(against(">=", low), "&&", against("<=", high), Precedence::both, subject.type).code,
               Precedence::both);
}

Text ExpressionWriter::comparison(Node* node, bool is_negated) {
  if (auto range = range_check(node, is_negated)) return *range;
  Node* a = node->operand(0);
  Node* b = node->operand(1);
  Op op = node->op;
  if (is_negated) {
    static const std::map<Op, Op> opposites = {{Op::eq, Op::ne},   {Op::ne, Op::eq},   {Op::ult, Op::ule},
                                               {Op::ule, Op::ult}, {Op::slt, Op::sle}, {Op::sle, Op::slt}};
    op = opposites.at(op);
    if (op > Op::ne) std::swap(a, b);
  }
  if (a->is_constant() || b->is_constant())
    return compare_with_constant(op, a->is_constant() ? b : a, (a->is_constant() ? a : b)->constant,
                                 a->is_constant());
  // What changes comes first, and its bound second.
  const auto changes = [&](const Node* side) {
    return mentions(side, [&](const Node* part) {
      return is_effect(part->op) && (part->op == Op::phi || !variables_.is_named(part));
    });
  };
  const Text left = value(a);
  return compare(op, left, value(b), a->width, changes(b) && !changes(a));
}

}  // namespace rea::decompiler::c
