// Calls, and what compilers make into calls: lambdas and the concatenation of strings.

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "ipc/shared/words.h"
#include "workers/jvm/decompile/desugared.h"
#include "workers/jvm/decompile/expression_writer.h"
#include "workers/jvm/names.h"

namespace rea::jvm {
namespace {

// Java adds the first two as numbers, unless one is a string.
JavaText sum_of_strings(const std::vector<std::pair<JavaText, Type>>& parts) {
  const bool starts_with_string =
      parts.size() > 1 && (parts[0].second == string_type || parts[1].second == string_type);
  std::string code = starts_with_string ? "" : "\"\"";
  for (const auto& [text, type] : parts)
    code.append(code.empty() ? "" : " + ").append(text.within(Precedence::product));
  return {std::move(code), Precedence::sum};
}

}  // namespace

std::string ExpressionWriter::class_text(std::string_view name) {
  return classes.spell(method_.type_of_class(name));
}

const std::vector<std::vector<Type>>& ExpressionWriter::overloads_of(const MemberRef& callee) {
  const auto [known, is_new] = overloads_.try_emplace(callee);
  const auto* definition = is_new ? method_.program.hierarchy().resolve(callee).definition : nullptr;
  if (definition == nullptr || !callee.descriptor.starts_with('(') || callee.descriptor.starts_with("()"))
    return known->second;
  const JavaProgram::FoundMethod found = method_.program.method_at(definition->address);
  method_.function.spend(found.owner.methods.size() +
                         (found.source->machine == Machine::jvm ? found.source->bytes.size() / 16 : 0));
  const std::size_t count = prototype_of(callee.descriptor).parameters.size();
  for (const Method& other : found.owner.methods) {
    if (other.name != callee.name || (other.access & access::is_bridge) != 0) continue;
    method_.function.spend(other.descriptor.size());
    std::vector<Type> parameters = prototype_of(other.descriptor).parameters;
    if (parameters.size() == count) known->second.push_back(std::move(parameters));
  }
  return known->second;
}

// Whether Java might prefer a parameter of the other type for that argument.
bool ExpressionWriter::may_choose(Type other, const Node* argument, Type wanted) const {
  if (other == wanted || is_reference(other) != is_reference(wanted)) return false;
  if (!is_reference(other)) return true;
  const Type type = typing.of(argument);
  return !typing.is_subtype(wanted, other) &&
         (type.empty() || type.starts_with('[') == other.starts_with('['));
}

std::string ExpressionWriter::arguments(const Node* node, std::size_t first) {
  const Constant* constant = method_.operation(node)->constant;
  const MemberRef callee = constant != nullptr ? constant->member : MemberRef();
  const auto overloads = overloads_of(callee);
  // Outside the program, only the overloads that most often differ in meaning are known.
  const bool prints = is_one_of(callee.name, {"append", "valueOf", "print", "println"});
  const bool seeks =
      callee.owner == class_of(string_type) && is_one_of(callee.name, {"indexOf", "lastIndexOf"});
  std::string text;
  for (std::size_t index = first; index < node->operands.size(); ++index) {
    const Node* value = node->operand(index);
    const Type type = typing.of(value);
    const Type wanted = typing.wanted(node, index);
    const auto competes = [&](const std::vector<Type>& other) {
      return index - first < other.size() && may_choose(other[index - first], value, wanted);
    };
    const bool is_exact = std::ranges::any_of(overloads, competes) || (type == "C" && constant != nullptr) ||
                          (prints && (type == "[C" || value->is(0)));
    const bool is_letter = seeks && index == first && wanted == "I" &&
                           (type == "C" || (value->is_constant() && value->number() < 0x80));
    text.append(index > first ? ", " : "")
        .append(as(value, is_letter ? "C" : wanted, is_exact ? Fit::exact : Fit::passed).code);
  }
  return text;
}

// Whether the name of that field means another one in the receiver's class.
bool ExpressionWriter::is_hidden(const MemberRef& field, Type receiver) const {
  const std::string_view type = class_of(receiver);
  const Class& own = method_.found.owner;
  if (type == field.owner) return false;
  method_.function.spend(64 + own.fields.size());
  const Hierarchy& hierarchy = method_.program.hierarchy();
  return (type == own.name && std::ranges::count(own.fields, field.name, &Field::name) > 0) ||
         hierarchy.resolve({type, field.name, field.descriptor}).definition !=
             hierarchy.resolve(field).definition;
}

std::string ExpressionWriter::receiver(const Node* node) {
  const Node* value = node->operand(0);
  const Constant& member = *method_.operation(node)->constant;
  const bool is_exact = value->is_constant() || method_.is(value, Kind::lambda) ||
                        (member.kind == Constant::Kind::field && is_hidden(member.member, typing.of(value)));
  return operand(node, 0, is_exact ? Fit::exact : Fit::passed).within(Precedence::postfix);
}

JavaText ExpressionWriter::call(const Node* node) {
  const Operation& operation = *method_.operation(node);
  const MemberRef& callee = operation.constant->member;
  const bool is_own = callee.owner == method_.found.owner.name;
  if (operation.kind == Kind::call_static)
    return {fmt::format("{}{}({})", is_own ? "" : class_text(callee.owner) + '.', identifier(callee.name),
                        arguments(node, 0))};
  if (std::optional<JavaText> text = built_string(node)) return *text;
  const Node* object = node->operand(0);
  const bool is_on_this = MethodIr::is_variable(object) && method_.variable(object).is_this;
  if (is_on_this && callee.name == "<init>")
    return {fmt::format("{}({})", is_own ? "this" : "super", arguments(node, 1))};
  std::string start = is_on_this ? "" : receiver(node) + '.';
  if (operation.kind == Kind::call_special && (!is_own || operation.number == 1) && callee.name != "<init>") {
    const bool is_interface = std::ranges::count(method_.found.owner.interfaces, callee.owner) > 0;
    start += is_interface ? class_text(callee.owner) + ".super." : "super.";
  }
  return {fmt::format("{}{}({})", start, identifier(callee.name), arguments(node, 1))};
}

JavaText ExpressionWriter::construction(const Node* node) {
  const Operation& operation = *method_.operation(node);
  std::string code = fmt::format("new {}({})", classes.spell(operation.type), arguments(node, 0));
  if (const std::optional<MemberRef> body = lambda_made_by(method_, operation.constant->member)) {
    const std::string reference = spell_constant({.kind = Constant::Kind::method, .member = *body}).code;
    // A name in backquotes could end the comment.
    if (reference.find('/') == reference.npos) code += fmt::format(" /* {} */", reference);
  }
  return {std::move(code)};
}

// `new StringBuilder().append(a).append(b).toString()`
std::optional<JavaText> ExpressionWriter::built_string(const Node* node) {
  constexpr std::string_view builder = "java/lang/StringBuilder";
  if (!method_.calls(node, builder, "toString")) return std::nullopt;
  std::vector<const Node*> appends;
  const Node* start = node->operand(0);
  for (; method_.calls(start, builder, "append") && start->operands.size() == 2 &&
         typing.wanted(start, 1) != "[C";
       start = start->operand(0))
    appends.push_back(start);
  if (!method_.is(start, Kind::construct) || !method_.calls(start, builder, "<init>") || appends.empty())
    return std::nullopt;
  std::vector<std::pair<JavaText, Type>> parts;
  if (!start->operands.empty()) {
    if (start->operands.size() > 1 || start->operand(0)->op != Op::symbol) return std::nullopt;
    parts.emplace_back(write(start->operand(0)), string_type);
  }
  note(start);
  for (const Node* append : appends | std::views::reverse) {
    note(append);
    parts.emplace_back(operand(append, 1, typing.of(append->operand(1)) == "C" ? Fit::exact : Fit::passed),
                       typing.wanted(append, 1));
  }
  return sum_of_strings(parts);
}

std::optional<JavaText> ExpressionWriter::concatenation(const Node* node, const Bootstrap& bootstrap) {
  constexpr std::string_view marks = "\1\2";  // for an operand, and for a constant
  const std::string plain(node->operands.size(), marks[0]);
  std::string_view recipe = bootstrap.arguments.empty() ? plain : bootstrap.arguments[0]->text;
  if (std::ranges::count(recipe, marks[0]) != std::ssize(node->operands) ||
      std::ranges::count(recipe, marks[1]) >= std::max<std::ptrdiff_t>(std::ssize(bootstrap.arguments), 1))
    return std::nullopt;
  std::vector<std::pair<JavaText, Type>> parts;
  for (std::size_t operands = 0, constants = 1; !recipe.empty();) {
    const std::size_t length = std::min(recipe.find_first_of(marks), recipe.size());
    if (length > 0) {
      parts.emplace_back(JavaText{string_literal(recipe.substr(0, length))}, string_type);
    } else if (recipe[0] == marks[1]) {
      parts.emplace_back(spell_constant(*bootstrap.arguments[constants++]), "");
    } else {
      const bool is_character = typing.of(node->operand(operands)) == "C";
      parts.emplace_back(operand(node, operands, is_character ? Fit::exact : Fit::passed),
                         typing.wanted(node, operands));
      ++operands;
    }
    recipe.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return sum_of_strings(parts);
}

JavaText ExpressionWriter::call_site(const Node* node) {
  const Constant& site = *method_.operation(node)->constant;
  const Bootstrap& bootstrap = method_.found.source->bootstrap_of(site);
  if (bootstrap.method->member.owner == "java/lang/invoke/StringConcatFactory") {
    if (std::optional<JavaText> text = concatenation(node, bootstrap)) return *text;
  }
  return {fmt::format("{}({})", spell_constant(site).code, arguments(node, 0))};
}

JavaText ExpressionWriter::lambda(const Node* node) {
  const Bootstrap& bootstrap = method_.found.source->bootstrap_of(*method_.operation(node)->constant);
  const Constant& body = *bootstrap.arguments[1];
  const bool constructs = body.handle == HandleKind::new_invoke_special;
  const bool has_receiver = !constructs && body.handle != HandleKind::invoke_static;
  const std::string name = constructs ? "new" : identifier(body.member.name);
  const std::vector<Type> erased = prototype_of(bootstrap.arguments[0]->text).parameters;
  const std::vector<Type> actual = prototype_of(bootstrap.arguments[2]->text).parameters;
  if (erased.size() != actual.size() || (has_receiver && node->operands.empty() && erased.empty()))
    return call_site(node);
  if (erased == actual && node->operands.size() <= (has_receiver ? 1U : 0U))
    return {
        fmt::format("{}::{}", node->operands.empty() ? class_text(body.member.owner) : receiver(node), name),
        Precedence::prefix};

  const std::size_t scope = names.mark();
  std::vector<std::string> parameters;
  std::vector<JavaText> passed;
  for (std::size_t index = 0; index < node->operands.size(); ++index) passed.push_back(operand(node, index));
  for (std::size_t index = 0; index < erased.size(); ++index) {
    const JavaText parameter{parameters.emplace_back(names.declare_other(erased[index]))};
    passed.push_back(erased[index] == actual[index] ? parameter : cast(parameter, actual[index]));
  }
  names.release(scope);
  std::vector<std::string> rest;
  for (const JavaText& each : passed | std::views::drop(has_receiver ? 1 : 0)) rest.push_back(each.code);
  const std::string callee = constructs     ? "new " + class_text(body.member.owner)
                             : has_receiver ? passed[0].within(Precedence::postfix) + '.' + name
                             : body.member.owner == method_.found.owner.name
                                 ? name
                                 : class_text(body.member.owner) + '.' + name;
  return {fmt::format("{} -> {}({})",
                      parameters.size() == 1 ? parameters[0] : fmt::format("({})", join(parameters)), callee,
                      join(rest)),
          Precedence::assignment};
}

JavaText ExpressionWriter::spell_constant(const Constant& value, unsigned depth) {
  using enum Constant::Kind;
  method_.function.spend(64 + 32 * value.text.size());
  const auto bits = static_cast<std::int64_t>(value.bits);
  switch (value.kind) {
    case int32: return number_literal(static_cast<std::int32_t>(bits), "I");
    case int64: return number_literal(bits, "J");
    case float32: return number_literal(bits, "F");
    case float64: return number_literal(bits, "D");
    case string: return {string_literal(value.text)};
    case type: return {class_text(value.text) + ".class"};
    case method_type:
      return {fmt::format("MethodType.fromMethodDescriptorString({}, null)", string_literal(value.text))};
    case call_site:
    case dynamic: break;
    default:
      return {fmt::format("{}::{}", class_text(value.member.owner),
                          value.member.name == "<init>" ? "new" : identifier(value.member.name)),
              Precedence::prefix};
  }
  // Constants can be made of one another, even in a circle.
  if (depth == 8) throw GiveUp("its constants are nested too deeply");
  ++intrinsics;
  const Bootstrap& bootstrap = method_.found.source->bootstrap_of(value);
  std::vector<std::string> parts{spell_constant(*bootstrap.method, depth + 1).code,
                                 string_literal(value.member.name)};
  for (const Constant* argument : bootstrap.arguments) {
    parts.push_back(spell_constant(*argument, depth + 1).code);
    method_.function.spend(32 * parts.back().size());
  }
  return {fmt::format("__bootstrap({})", join(parts))};
}

}  // namespace rea::jvm
