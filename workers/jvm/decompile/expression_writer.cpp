#include "workers/jvm/decompile/expression_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ipc/shared/words.h"

namespace rea::jvm {
namespace {

bool widens(Type from, Type to) {
  return (to == "I" && from != "Z" && is_int_like(from)) || (from == "B" && to == "S");
}

bool is_at_hand(const Node* node) {
  return MethodIr::is_variable(node) || node->is_constant();
}

}  // namespace

void ExpressionWriter::note(const Node* node) {
  if (node->op == Op::intrinsic) addresses.push_back(node->origin);
}

JavaText ExpressionWriter::cast(const JavaText& text, Type type) {
  const bool looks_like_sum = is_reference(type) && text.code.starts_with('-');
  return {fmt::format("({}) {}", classes.spell(type),
                      text.within(looks_like_sum ? Precedence::postfix : Precedence::prefix)),
          Precedence::prefix};
}

JavaText ExpressionWriter::constant(std::int64_t bits, unsigned width, Type wanted, Fit fit) {
  if (wanted.empty()) wanted = width == 64 ? "J" : "I";
  const JavaText text = number_literal(bits, wanted);
  const bool needs_cast =
      wanted == "B" || wanted == "S" ? fit != Fit::assigned : is_reference(wanted) && fit == Fit::exact;
  return needs_cast || (wanted != "Z" && !Typing::fits(bits, wanted)) ? cast(text, wanted) : text;
}

JavaText ExpressionWriter::choice(const Node* node, Type wanted) {
  if (wanted.empty()) wanted = typing.of(node);
  const Node* test = node->operand(0);
  if (wanted == "Z" && node->op == Op::zext) return condition(test);
  const auto arm = [&](std::size_t index) {
    if (node->op == Op::zext) return constant(index == 1 ? 1 : 0, 32, wanted, Fit::passed);
    // Java would unbox two boxes of different kinds, and convert one to the other.
    const auto is_box = [&](const Node* each) {
      return is_one_of(typing.of(each), {"Ljava/lang/Byte;", "Ljava/lang/Short;", "Ljava/lang/Character;",
                                         "Ljava/lang/Integer;", "Ljava/lang/Long;", "Ljava/lang/Float;",
                                         "Ljava/lang/Double;"});
    };
    const bool may_unbox =
        is_box(node->operand(1)) && is_box(node->operand(2)) && typing.of(node) == object_type;
    return as(node->operand(index), wanted,
              may_unbox || typing.of(node->operand(index)) == "C" ? Fit::exact : Fit::passed);
  };
  if (wanted == "Z") {
    const Node* left = node->operand(1);
    const Node* right = node->operand(2);
    if (left->is_constant() && right->is_constant() && left->is(0) != right->is(0))
      return condition(test, left->is(0));
    if (left->is_constant())
      return infix(condition(test, left->is(0)), left->is(0) ? "&&" : "||", condition(right));
    if (right->is_constant())
      return infix(condition(test, !right->is(0)), right->is(0) ? "&&" : "||", condition(left));
  }
  return {fmt::format("{} ? {} : {}", condition(test).within(Precedence::either),
                      arm(1).within(Precedence::either), arm(2).within(Precedence::choice)),
          Precedence::choice};
}

JavaText ExpressionWriter::as(const Node* value, Type wanted, Fit fit) {
  if (value->is_constant()) return constant(value->signed_number(), value->width, wanted, fit);
  JavaText text =
      value->op == Op::select || value->op == Op::zext ? choice(value, wanted) : convert(value, wanted, fit);
  method_.function.spend(text.code.size());
  return text;
}

JavaText ExpressionWriter::convert(const Node* value, Type wanted, Fit fit) {
  Type type = typing.of(value);
  if (type.empty()) type = "I";
  if (fit == Fit::assigned && type == wanted && is_widening(value)) {
    note(value);
    return operand(value, 0);
  }
  JavaText text = write(value);
  // A lambda takes its type from where it stands.
  if (method_.is(value, Kind::lambda) && (type != wanted || fit == Fit::exact)) return cast(text, type);
  if (type == wanted || wanted.empty()) return text;
  if (is_reference(type) && is_reference(wanted)) {
    const bool is_narrowed =
        wanted != object_type && (type == object_type || typing.is_subtype(wanted, type));
    return is_narrowed || fit == Fit::exact ? cast(text, wanted) : text;
  }
  if (wanted == "Z") return infix(text, "!=", {is_reference(type) ? "null" : "0"});
  if (type == "Z") {
    return {fmt::format("{} ? {} : {}", text.within(Precedence::either),
                        constant(1, 32, wanted, Fit::passed).code, constant(0, 32, wanted, Fit::passed).code),
            Precedence::choice};
  }
  // Only one register that serves as two types leads here, and its bits stay as they are.
  if (wanted == "F" && is_int_like(type)) return {fmt::format("Float.intBitsToFloat({})", text.code)};
  if (wanted == "D" && type == "J") return {fmt::format("Double.longBitsToDouble({})", text.code)};
  if (wanted == "I" && type == "F") return {fmt::format("Float.floatToRawIntBits({})", text.code)};
  if (wanted == "J" && type == "D") return {fmt::format("Double.doubleToRawLongBits({})", text.code)};
  return widens(type, wanted) && fit != Fit::exact ? text : cast(text, wanted);
}

JavaText ExpressionWriter::operand(const Node* node, std::size_t index, Fit fit) {
  return as(node->operand(index), typing.wanted(node, index), fit);
}

JavaText ExpressionWriter::condition(const Node* value, bool is_negated) {
  if (value->op == Op::bit_xor) return condition(value->operand(0), !is_negated);
  if (value->op == Op::bit_and || value->op == Op::bit_or) {
    return infix(condition(value->operand(0), is_negated),
                 (value->op == Op::bit_and) != is_negated ? "&&" : "||",
                 condition(value->operand(1), is_negated));
  }
  if (method_.is(value, Kind::test)) return test(value, is_negated);
  if (value->op == Op::select && value->operand(1)->is_constant() && value->operand(2)->is_constant() &&
      value->operand(1)->is(0) != value->operand(2)->is(0))
    return condition(value->operand(0), value->operand(1)->is(0) != is_negated);
  return is_negated ? prefixed("!", as(value, "Z")) : as(value, "Z");
}

JavaText ExpressionWriter::test(const Node* node, bool is_negated) {
  static constexpr std::array<std::string_view, 6> symbols{"==", "!=", "<", ">=", ">", "<="};
  note(node);
  const std::size_t relation = method_.operation(node)->number ^ (is_negated ? 1 : 0);
  const Node* left = node->operand(0);
  if (method_.is(left, Kind::order) && node->operand(1)->is(0)) {
    note(left);
    // Each of Java's orderings is false for a NaN, so one that must be true for it is another's negation.
    const Operation& order = *method_.operation(left);
    const bool is_below = relation == 2 || relation == 5;
    const bool holds_for_nan = order.wanted[0] != "J" && relation > 1 && is_below == (order.number < 0);
    const JavaText text =
        infix(promoted(left, 0), symbols.at(relation ^ (holds_for_nan ? 1 : 0)), promoted(left, 1));
    return holds_for_nan ? prefixed("!", text) : text;
  }
  Type type = typing.wanted(node, 0);
  if (type.empty())
    type = Typing::is_zero_or_one(left) && Typing::is_zero_or_one(node->operand(1)) ? "Z" : "I";
  if (type == "Z" && node->operand(1)->is_constant())
    return condition(left, (relation == 0) == node->operand(1)->is(0));
  // A char compared with zero is being used as a number.
  if (type == "C" && node->operand(1)->is(0)) type = "I";
  if (left->is_constant()) {
    static constexpr std::array<std::string_view, 6> mirrored{"==", "!=", ">", "<=", "<", ">="};
    return infix(as(node->operand(1), type), mirrored.at(relation), as(left, type));
  }
  return infix(as(left, type), symbols.at(relation), as(node->operand(1), type));
}

// Only those that lose nothing, so that a reader sees each rounding.
bool ExpressionWriter::is_widening(const Node* value) const {
  if (!method_.is(value, Kind::cast)) return false;
  const Operation& operation = *method_.operation(value);
  return is_wide(operation.type) &&
         (operation.wanted[0] == "I" || (operation.wanted[0] == "F" && operation.type == "D"));
}

JavaText ExpressionWriter::promoted(const Node* node, std::size_t index) {
  const Node* own = node->operand(index);
  const bool is_shift = method_.operation(node)->symbol.size() > 1;
  if (is_shift || !is_widening(own) || (index == 0 && is_widening(node->operand(1))))
    return operand(node, index);
  note(own);
  return operand(own, 0);
}

JavaText ExpressionWriter::elements(const Node* node) {
  const Operation& operation = *method_.operation(node);
  const JavaText source = operand(node, 0);
  if (operation.wanted[0].starts_with('[') || operation.type == object_type) return source;
  return {fmt::format("(Iterable<{}>) {}", classes.spell(operation.type), source.within(Precedence::prefix)),
          Precedence::prefix};
}

JavaText ExpressionWriter::binary(const Node* node) {
  const Operation& operation = *method_.operation(node);
  const Node* right = node->operand(1);
  const Type type = typing.wanted(node, 0);
  if (operation.symbol == "^" && type == "Z" && right->is(1)) return condition(node->operand(0), true);
  if (operation.symbol == "^" && type != "Z" && right->is_all_ones()) return prefixed("~", operand(node, 0));
  const JavaText left = promoted(node, 0);
  if (!right->is_constant() || (type != "I" && type != "J"))
    return infix(left, operation.symbol, promoted(node, 1));
  const std::int64_t number = right->signed_number();
  if (operation.symbol == "+" && number < 0 && number > INT32_MIN)
    return infix(left, "-", number_literal(-number, type));
  return infix(left, operation.symbol,
               number_literal(number, typing.wanted(node, 1), operation.symbol.find_first_of("&|^") == 0));
}

JavaText ExpressionWriter::array(const Node* node) {
  if (typing.of(node->operand(0)).starts_with('[')) return as(node->operand(0), "");
  const Operation& operation = *method_.operation(node);
  const Type element = operation.kind == Kind::write_element  ? operation.wanted[2]
                       : operation.kind == Kind::read_element ? operation.type
                                                              : object_type;
  return as(node->operand(0), method_.keep(std::string("[").append(element)), Fit::exact);
}

JavaText ExpressionWriter::new_array(const Node* node) {
  const Operation& operation = *method_.operation(node);
  const bool has_lengths = operation.kind == Kind::new_array;
  std::string parts;
  for (std::size_t index = 0; index < node->operands.size(); ++index) {
    const std::string part = operand(node, index, Fit::assigned).code;
    parts += has_lengths ? fmt::format("[{}]", part) : index > 0 ? ", " + part : part;
  }
  if (!has_lengths)
    return {fmt::format("new {} {{{}}}", classes.spell(operation.type), parts), Precedence::prefix};
  const std::size_t dimensions = std::min(operation.type.find_first_not_of('['), operation.type.size());
  for (std::size_t index = node->operands.size(); index < dimensions; ++index) parts += "[]";
  return {fmt::format("new {}{}", classes.spell(operation.type.substr(dimensions)), parts),
          Precedence::prefix};
}

JavaText ExpressionWriter::place(const Node* node) {
  const Operation& operation = *method_.operation(node);
  if (operation.constant == nullptr)
    return {fmt::format("{}[{}]", array(node).within(Precedence::postfix), operand(node, 1).code)};
  const MemberRef& field = operation.constant->member;
  const std::string name = identifier(field.name);
  if (node->operands.size() > (operation.kind == Kind::write_field ? 1U : 0U))
    return {receiver(node) + '.' + name};
  const bool is_own = field.owner == method_.found.owner.name && !names.is_in_scope(name);
  return {is_own ? name : class_text(field.owner) + '.' + name};
}

// `x = x + y` is `x += y`, if evaluating `x` once is the same as twice.
JavaText ExpressionWriter::assignment(const std::string& place, const Node* value, Type type,
                                      bool is_place_steady) {
  const JavaText text = as(value, type);
  const Operation* operation = method_.operation(value);
  if (is_place_steady && method_.is(value, Kind::binary) && typing.of(value) == type &&
      text.precedence > Precedence::prefix) {
    for (const std::string_view symbol : {operation->symbol, std::string_view("-")}) {
      const std::string start = fmt::format("{} {} ", place, symbol);
      const Node* left = value->operand(0);
      if (!text.code.starts_with(start) ||
          !(is_at_hand(left) || method_.is(left, Kind::read_field) || method_.is(left, Kind::read_element)))
        continue;
      const std::string rest = symbol == operation->symbol && !value->operand(1)->is_constant()
                                   ? promoted(value, 1).code
                                   : text.code.substr(start.size());
      if ((symbol == "+" || symbol == "-") && (rest == "1" || rest == "1L"))
        return {fmt::format("{0}{1}{1}", place, symbol)};
      return {fmt::format("{} {}= {}", place, symbol, rest), Precedence::assignment};
    }
  }
  return {fmt::format("{} = {}", place, text.code), Precedence::assignment};
}

JavaText ExpressionWriter::intrinsic(std::string_view name, const Node* node) {
  ++intrinsics;
  return {fmt::format("{}({})", name, arguments(node, 0))};
}

JavaText ExpressionWriter::write(const Node* node) {
  if (MethodIr::is_variable(node)) return {names.of(node)};
  if (method_.operation(node) == nullptr) return condition(node);
  note(node);
  const Operation& operation = *method_.operation(node);
  switch (operation.kind) {
    case Kind::string:
    case Kind::literal: return spell_constant(*operation.constant);
    case Kind::binary: return binary(node);
    case Kind::unary: return prefixed(operation.symbol, operand(node, 0));
    case Kind::cast: {
      const Node* value = node->operand(0);
      const bool is_repeated = method_.is(value, Kind::cast) && typing.of(value) == operation.type;
      return is_repeated ? write(value) : cast(operand(node, 0), operation.type);
    }
    case Kind::each: return elements(node);
    case Kind::order:
      if (operation.wanted[0] == "J") return {fmt::format("Long.compare({})", arguments(node, 0))};
      return intrinsic(operation.number < 0 ? "__cmpl" : "__cmpg", node);
    case Kind::test: return test(node, false);
    case Kind::instance_of: return infix(operand(node, 0), "instanceof", {classes.spell(operation.symbol)});
    case Kind::length: return {array(node).within(Precedence::postfix) + ".length"};
    case Kind::read_field:
    case Kind::read_element: return place(node);
    case Kind::write_field:
    case Kind::write_element: {
      const bool is_steady = std::all_of(node->operands.begin(), node->operands.end() - 1, is_at_hand);
      return assignment(place(node).code, node->operands.back(),
                        typing.wanted(node, node->operands.size() - 1), is_steady);
    }
    case Kind::allocate:
      ++intrinsics;
      return {fmt::format("__allocate({}.class)", classes.spell(operation.type))};
    case Kind::construct: return construction(node);
    case Kind::new_array:
    case Kind::array_literal: return new_array(node);
    case Kind::fill_array: {
      const Type type = typing.of(node->operand(0));
      if (!type.starts_with('[')) return intrinsic("__fill", node);
      return {fmt::format("System.arraycopy(new {} {{{}}}, 0, {}, 0, {})", classes.spell(type),
                          arguments(node, 1), operand(node, 0).code, node->operands.size() - 1)};
    }
    case Kind::call_static:
    case Kind::call_virtual:
    case Kind::call_special: return call(node);
    case Kind::call_site: return call_site(node);
    case Kind::lambda: return lambda(node);
    case Kind::selector: return operand(node, 0);
    case Kind::lock: return intrinsic("__monitor_enter", node);
    case Kind::unlock: return intrinsic("__monitor_exit", node);
    case Kind::assign:
      return {fmt::format("{} = {}", names.of(node->operand(0)), operand(node, 1, Fit::assigned).code),
              Precedence::assignment};
    case Kind::increment: return {names.of(node->operand(0)) + (operation.number > 0 ? "++" : "--")};
    case Kind::parameter:
    case Kind::caught: break;
  }
  throw GiveUp("its handlers cannot be nested");
}

std::string ExpressionWriter::statement(const Assignment& statement) {
  if (statement.target == nullptr) return write(statement.value).code;
  return assignment(names.of(statement.target), statement.value, typing.of(statement.target), true).code;
}

}  // namespace rea::jvm
