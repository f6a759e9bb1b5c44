#include <fmt/core.h>

#include <cmath>

#include "workers/decompiler/c/expression_writer.h"
#include "workers/decompiler/ir/evaluate.h"

namespace rea::decompiler::c {
namespace {

Text prefixed(std::string_view op, const Text& operand, const Type* type) {
  const bool would_merge = operand.code.starts_with(op);
  return exact(std::string(op) + operand.within(would_merge ? Precedence::postfix : Precedence::prefix), type,
               Precedence::prefix);
}

// Of a result whose type may be wider than its value.
Text cut_to(Text text, unsigned width) {
  if (text.type->width > width) text.is_signed_value = text.is_unsigned_value = false;
  return text;
}

std::string assignment_text(const Text& place, const Text& value) {
  const bool is_compound =
      value.left == place.code && !value.op.empty() &&
      (value.precedence <= Precedence::shift ||
       (value.precedence >= Precedence::bit_and && value.precedence <= Precedence::bit_or));
  if (!is_compound) return fmt::format("{} = {}", place.code, value.code);
  if (value.precedence == Precedence::sum && value.right == "1" && !place.type->is_floating())
    return fmt::format("{0}{1}{1}", place.within(Precedence::postfix), value.op);
  return fmt::format("{} {}= {}", place.code, value.op, value.right);
}

}  // namespace

std::string ExpressionWriter::statement(const Assignment& assignment) {
  Node* node = assignment.value;
  if (assignment.target == nullptr && node->op != Op::store) return define(node).code;
  const bool is_store = assignment.target == nullptr;
  Node* source = is_store ? node->operand(1) : node;
  const Text place = is_store ? memory(node->operand(0), source->width, inference_.type_of(source))
                              : value(assignment.target);
  Text text = as(source, place.type, assignment.target == node);
  // `x = y + x` is `x += y`.
  if (text.right == place.code &&
      (text.op == "+" || text.op == "*" || text.op == "&" || text.op == "|" || text.op == "^"))
    std::swap(text.left, text.right);
  return assignment_text(place, text);
}

Text ExpressionWriter::embedded(Node* assigned) {
  const Entity& variable = scope_.of(assigned);
  const std::string code = statement({assigned, assigned});
  if (code == variable.name + "++" || code == variable.name + "--")
    return exact(code.substr(variable.name.size()) + variable.name, variable.type, Precedence::prefix);
  return exact(code, variable.type, Precedence::assignment);
}

Text ExpressionWriter::as(Node* node, const Type* type, bool is_definition) {
  if (node->is_constant()) {
    if (type->is_floating()) return float_constant(node);
    if (type->is_pointer() && node->is(0)) return exact("NULL", types.pointer(types.none()));
    const bool is_signed = node->width > 1 && (type->is_signed || node->is_all_ones());
    return convert(literal(node->constant, node->width, is_signed,
                           type->is_byte() && type->is_signed ? Notation::character : Notation::number),
                   node->width, type);
  }
  if (node->op == Op::select && (is_definition || !variables_.is_named(node)) && !type->is_integer()) {
    const Text test = condition(node->operand(0));
    const Text left = as(node->operand(1), type);
    return exact(fmt::format("{} ? {} : {}", test.within(Precedence::either), left.within(Precedence::either),
                             as(node->operand(2), type).within(Precedence::choice)),
                 type, Precedence::choice);
  }
  return convert(is_definition ? define(node) : value(node), node->width, type);
}

Text ExpressionWriter::convert(Text text, unsigned width, const Type* type) {
  if (text.type == type || type->kind == Type::Kind::tuple || width == 0) return text;
  if (type->is_integer()) return as_integer(std::move(text), width);
  if (type->is_floating())
    return exact(fmt::format("{}({})", unit_.helper("as_float", width), as_integer(text, width).code), type);
  if (!text.type->is_pointer()) return cast(widened(as_integer(text, width), width), type);
  const Type* from = text.type->target;
  const Type* to = type->target;
  const bool converts = from->kind == Type::Kind::none || to->kind == Type::Kind::none ||
                        (from->is_integer() && to->is_integer() && from->width == to->width);
  return converts ? text : cast(text, type);
}

Text ExpressionWriter::as_integer(Text text, unsigned width) {
  if (text.type->is_pointer()) return cast(text, types.integer(width, true));
  if (!text.type->is_floating()) return text;
  Text bits = exact(fmt::format("{}({})", unit_.helper("float_bits", width), text.code),
                    types.integer(width == 80 ? 128 : width, false));
  return cut_to(bits, width);
}

Text ExpressionWriter::integer(Node* node, Notation notation, const Text* beside) {
  if (!node->is_constant()) return as_integer(value(node), node->width);
  const bool is_small = (node->width == 32 && node->signed_number() > -65536) ||
                        (node->width == 64 && node->signed_number() >= INT32_MIN);
  return literal(node->constant, node->width,
                 is_small || (beside != nullptr && beside->is_signed_value && notation != Notation::mask &&
                              node->width <= 32 && node->signed_number() > -65536),
                 notation);
}

Text ExpressionWriter::number(Node* node, bool is_signed) {
  return node->is_constant() ? literal(node->constant, node->width, is_signed)
                             : read_as(integer(node), node->width, is_signed);
}

Text ExpressionWriter::value(Node* node) {
  function_.spend(16);
  Text text = variables_.is_named(node) ? exact(scope_.of(node).name, scope_.of(node).type) : define(node);
  if (node->width > 1 && node->is_never_negative() && (text.is_signed_value || text.is_unsigned_value))
    text.is_signed_value = text.is_unsigned_value = true;
  return text;
}

Text ExpressionWriter::define(Node* node) {
  const Op op = node->op;
  if (op == Op::undefined)
    return {unit_.helper("UNDEFINED"), types.integer(32, true), Precedence::postfix, true, true};
  if (op == Op::constant) return integer(node);
  if (op == Op::thread_pointer)
    return exact(
        node->constant == 0 ? unit_.helper("thread_pointer") : *unit_.external.emplace("thread_block").first,
        types.text());
  if (is_leaf(op)) return pointer_to(node);
  if (node->width == 1 && (is_comparison(op) || (op >= Op::bit_and && op <= Op::bit_xor)))
    return truth_value(node);
  if (is_division(op)) return division(node);
  if (op <= Op::bit_xor) return arithmetic(node);
  if (op >= Op::fadd && op <= Op::float_to_float) return float_operation(node);
  const auto element_width = static_cast<unsigned>(node->constant);
  switch (op) {
    case Op::shl:
    case Op::lshr:
    case Op::ashr:
    case Op::rotl: return shift(node);
    case Op::popcount: return helper_call(node, "popcount", node->width);
    case Op::leading_zeros: return helper_call(node, "leading_zeros", node->width);
    case Op::trailing_zeros: return helper_call(node, "trailing_zeros", node->width);
    case Op::byte_swap: return helper_call(node, "byte_swap", node->width);
    case Op::bit_reverse: return helper_call(node, "bit_reverse", node->width);
    case Op::select: return choice(node);
    case Op::result: return result(node);
    case Op::copy:
      if (node->constant != embedded_assignment) return value(node->operand(0));
      return embedded(node->operand(0));
    case Op::load: return memory(node->operand(0), node->width, inference_.type_of(node));
    case Op::call: return call(node);
    case Op::intrinsic: return intrinsic(node);
    case Op::allocate:
      return exact(fmt::format("{}({})", unit_.helper("alloca"), number(node->operand(0), false).code),
                   types.text());
    case Op::copy_elements: return helper_call(node, "copy_elements", element_width);
    case Op::move_bytes: return helper_call(node, "memmove", 0);
    case Op::fill_elements:
      return element_width == 8 ? helper_call(node, "memset", 0)
                                : helper_call(node, "fill_elements", element_width);
    case Op::find_element: return helper_call(node, "find_element", element_width);
    case Op::find_difference: return helper_call(node, "find_difference", element_width);
    case Op::atomic_exchange: return helper_call(node, "atomic_exchange", node->width);
    case Op::atomic_add: return helper_call(node, "atomic_add", node->width);
    case Op::atomic_and: return helper_call(node, "atomic_and", node->width);
    case Op::atomic_or: return helper_call(node, "atomic_or", node->width);
    case Op::atomic_xor: return helper_call(node, "atomic_xor", node->width);
    case Op::atomic_compare_exchange: return helper_call(node, "compare_exchange", node->width);
    default: return resized(node);
  }
}

Text ExpressionWriter::arithmetic(Node* node) {
  Node* a = node->operand(0);
  Node* b = node->operand(1);
  const unsigned width = node->width;
  if (auto pointer = pointer_sum(node)) return *pointer;
  if (b->is_constant() && inference_.type_of(node)->is_floating()) {
    if (node->op == Op::bit_xor && b->is(sign_bit(width)))
      return prefixed("-", floating(a), types.floating(width));
    if (node->op == Op::bit_and && b->is(~sign_bit(width))) return library_call(node, "fabs");
  }
  if (node->is_negation() || node->is_complement()) {
    const Text operand = widened(integer(node->is_negation() ? b : a), width);
    return cut_to(prefixed(node->is_negation() ? "-" : "~", operand, promoted(operand.type)), width);
  }
  const bool is_mask = node->op >= Op::bit_and;
  if (a->is_constant()) return wrapping(node->op, integer(a), integer(b), width);
  Text left = value(a);
  if (node->op == Op::sub && left.type->is_pointer() && left.type->target->is_byte()) {
    const Text right = value(b);
    if (right.type == left.type) return binary(left, "-", right, Precedence::sum, types.integer(width, true));
  }
  left = as_integer(left, width);
  const bool subtracts = node->op == Op::add && b->is_constant() && width <= 64 && b->signed_number() < 0 &&
                         b->signed_number() > -(std::int64_t{1} << (width == 64 ? 32 : 24));
  const Bits size = subtracts ? -b->constant & mask_of(width) : b->constant;
  const bool is_letter =
      left.type->is_byte() && node->op == Op::add && (size == '0' || size == 'a' || size == 'A');
  const Notation notation = is_mask ? Notation::mask : is_letter ? Notation::character : Notation::number;
  if (subtracts) return wrapping(Op::sub, left, literal(size, width, false, notation), width);
  return wrapping(node->op, left, integer(b, notation, &left), width);
}

Text ExpressionWriter::division(Node* node) {
  const bool is_signed = node->op == Op::sdiv || node->op == Op::srem;
  const auto side = [&](Node* operand) {
    return operand->is_constant() ? number(operand, is_signed) : integer(operand);
  };
  Text left = side(node->operand(0));
  Text right = side(node->operand(1));
  make_comparable(left, right, node->width, is_signed);
  if (is_signed && common(left.type, right.type)->width < node->width) left = widened(left, node->width);
  Text text = binary(left, node->op == Op::sdiv || node->op == Op::udiv ? "/" : "%", right,
                     Precedence::product, common(left.type, right.type));
  text.is_signed_value = is_signed;
  text.is_unsigned_value = !is_signed;
  return text;
}

Text ExpressionWriter::shift(Node* node) {
  Node* a = node->operand(0);
  Node* b = node->operand(1);
  const unsigned width = node->width;
  if (node->op == Op::rotl) {
    const bool is_right =
        b->is_constant() ? b->constant % width > width / 2 : is_inline(b, Op::sub) && b->is_negation();
    const Text amount = b->is_constant()
                            ? literal(is_right ? width - b->constant % width : b->constant % width, 32, false)
                            : integer(is_right ? b->operand(1) : b);
    return exact(fmt::format("{}({}, {})", unit_.helper(is_right ? "rotate_right" : "rotate_left", width),
                             integer(a).code, amount.code),
                 types.integer(width, false));
  }
  if (node->op == Op::shl) {
    const Text left = integer(a, Notation::mask);
    const bool is_scaling =
        b->is_constant() && b->constant <= 3 && left.precedence <= Precedence::sum && left.is_signed_value;
    if (is_scaling) return wrapping(Op::mul, left, literal(Bits{1} << b->constant, 32, false), width);
    const Text wide = widened(left, width);
    return cut_to(binary(wide, "<<", number(b, false), Precedence::shift, promoted(wide.type)), width);
  }
  const bool is_signed = node->op == Op::ashr;
  Text left =
      a->is_constant() ? literal(a->constant, width, is_signed, Notation::mask) : number(a, is_signed);
  if (b->possible >= promoted(left.type)->width) left = widened(left, width);
  Text text = binary(left, ">>", number(b, false), Precedence::shift, promoted(left.type));
  text.is_signed_value = is_signed;
  text.is_unsigned_value = !is_signed;
  return text;
}

Text ExpressionWriter::resized(Node* node) {
  Node* a = node->operand(0);
  const unsigned width = node->width;
  if (node->is_extension()) {
    const bool is_signed = node->op == Op::sext;
    Text text =
        a->width == 1 && is_signed ? prefixed("-", value(a), types.integer(32, true)) : number(a, is_signed);
    text.is_signed_value = true;
    text.is_unsigned_value = !is_signed;
    return text;
  }
  if (node->op == Op::concat) {
    if (node->operand(1)->op == Op::undefined) return cut_to(integer(a), 0);
    const Text high = widened(integer(node->operand(1), Notation::mask), width);
    const Text shifted = cut_to(
        binary(high, "<<", literal(a->width, 32, false), Precedence::shift, promoted(high.type)), width);
    if (a->is(0)) return shifted;
    Text low = number(a, false);
    low.is_signed_value = true;
    return wrapping(Op::bit_or, shifted, low, width);
  }
  Text text = integer(a);
  const bool is_top = node->constant + width == a->width;
  const bool fits = (a->possible >> node->constant) <= mask_of(width) && text.is_unsigned_value;
  const bool keeps_sign = is_top && text.is_signed_value;
  if (node->constant != 0) {
    if (node->constant >= promoted(text.type)->width) text = widened(text, a->width);
    text = binary(text, ">>", literal(node->constant, 32, false), Precedence::shift, promoted(text.type));
  }
  text.is_signed_value = keeps_sign;
  text.is_unsigned_value = fits;
  return text;
}

Text ExpressionWriter::choice(Node* node) {
  const Type* type = inference_.type_of(node);
  if (!type->is_integer()) return as(node, type, true);
  const Text test = condition(node->operand(0));
  Text left = integer(node->operand(1));
  const Text right = integer(node->operand(2));
  if (common(left.type, right.type)->width < node->width && !common(left.type, right.type)->is_signed)
    left = cast(left, types.integer(node->width, true));
  type = common(left.type, right.type);
  Text text = exact(fmt::format("{} ? {} : {}", test.within(Precedence::either),
                                left.within(Precedence::either), right.within(Precedence::choice)),
                    type, Precedence::choice);
  const bool is_whole = type->width == node->width;
  text.is_signed_value =
      (is_whole && type->is_signed) || (type->is_signed && left.is_signed_value && right.is_signed_value);
  text.is_unsigned_value =
      (is_whole && !type->is_signed) || (left.is_unsigned_value && right.is_unsigned_value);
  return text;
}

Text ExpressionWriter::float_constant(Node* node) {
  const Type* type = types.floating(node->width);
  if (node->width <= 80) {
    if (auto text = float_literal(node->constant, node->width)) return *text;
    if (const long double size = float_value(node->constant, node->width); std::isinf(size)) {
      const Text infinity = exact((size < 0 ? "-" : "") + unit_.helper("INFINITY"), type, Precedence::prefix);
      return node->width == 32 ? infinity : cast(infinity, type);
    }
  }
  return convert(literal(node->constant, node->width, false, Notation::mask), node->width, type);
}

Text ExpressionWriter::float_operation(Node* node) {
  Node* a = node->operand(0);
  const Type* type = types.floating(node->width);
  const auto infix = [&](std::string_view op, Precedence precedence) {
    const Text left = floating(a);
    return binary(left, op, floating(node->operand(1)), precedence, type);
  };
  switch (node->op) {
    case Op::fadd: return infix("+", Precedence::sum);
    case Op::fsub: return infix("-", Precedence::sum);
    case Op::fmul: return infix("*", Precedence::product);
    case Op::fdiv: return infix("/", Precedence::product);
    case Op::fneg: return prefixed("-", floating(a), type);
    case Op::fabs: return library_call(node, "fabs");
    case Op::fsqrt: return library_call(node, "sqrt");
    case Op::fma: return library_call(node, "fma");
    case Op::fmin: return library_call(node, "fmin");
    case Op::fmax: return library_call(node, "fmax");
    case Op::fround:
      return library_call(node, std::array{"rint", "floor", "ceil", "trunc", "round"}.at(node->number()));
    case Op::signed_to_float:
    case Op::unsigned_to_float: return cast(number(a, node->op == Op::signed_to_float), type);
    case Op::float_to_float: return cast(floating(a), type);
    default: return cast(floating(a), types.integer(node->width, node->op == Op::float_to_signed));
  }
}

}  // namespace rea::decompiler::c
