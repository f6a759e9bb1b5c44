#include <fmt/core.h>

#include <ranges>

#include "workers/decompiler/c/expression_writer.h"

namespace rea::decompiler::c {
namespace {

std::string argument_list(const std::vector<Text>& arguments) {
  std::string list;
  for (const Text& argument : arguments) list += (list.empty() ? "" : ", ") + argument.code;
  return "(" + list + ")";
}

}  // namespace

// A name has one declaration in a file, and calls that need another cast it.
Text ExpressionWriter::invoke(const std::string& name, const FunctionType& type,
                              const std::vector<Text>& arguments) {
  const auto defined = unit_.defined.find(name);
  const FunctionType& declared =
      defined != unit_.defined.end() ? defined->second : unit_.called.try_emplace(name, type).first->second;
  const bool needs_cast = unit_.is_compilable && !declared.serves(type);
  return exact((needs_cast ? fmt::format("(({})(void *){})", type.spell(types, "(*)"), name) : name) +
                   argument_list(arguments),
               type.result);
}

Text ExpressionWriter::call(Node* node) {
  const Call& site = interface_.calls[node->number()];
  FunctionType type{.result = scope_.type_of_results(site.results), .is_variadic = site.is_variadic};
  if (node->width != 0 && site.results[0].kind == Slot::Kind::bits && inference_.type_of(node)->is_pointer())
    type.result = types.pointer(types.none());
  std::vector<Text> arguments;
  for (std::size_t index = 0; index < site.arguments.size(); ++index) {
    Node* argument = node->operand(index + 1);
    const Slot& slot = site.arguments[index];
    const Type* own = inference_.type_of(argument);
    const Type* wanted = inference_.type_of(slot);
    // What passes for a pointer or for a word needs no cast to be the other.
    if (own->is_pointer() && slot.kind != Slot::Kind::floating) wanted = types.pointer(types.none());
    Text text = as(argument, wanted);
    if (!site.is_variadic || index < site.named) {
      type.parameters.push_back(wanted);
    } else if (text.type->is_integer()) {
      text = promoted(text.type)->width > std::max(slot.width, 32U) ? cast(text, wanted)
                                                                    : widened(text, slot.width);
    }
    arguments.push_back(std::move(text));
  }
  Node* target = node->operand(0);
  if ((target->op == Op::address || target->op == Op::symbol) &&
      scope_.of(target).kind == Entity::Kind::function)
    return invoke(scope_.of(target).name, type, arguments);
  const Text pointer = as(target, types.pointer(types.none()));
  const std::string callee = unit_.is_compilable ? fmt::format("(({}){})", type.spell(types, "(*)"),
                                                               pointer.within(Precedence::prefix))
                                                 : pointer.within(Precedence::postfix);
  return exact(callee + argument_list(arguments), type.result);
}

Text ExpressionWriter::intrinsic(Node* node) {
  FunctionType type{.result = variables_.is_named(node) ? scope_.of(node).type : types.none()};
  std::vector<Text> arguments;
  for (Node* input : node->operands)
    arguments.push_back(as(input, type.parameters.emplace_back(inference_.type_of(input))));
  return invoke(unit_.surroundings.spelling("__" + function_.names[node->number()]), type, arguments);
}

Text ExpressionWriter::result(Node* node) {
  Text text = value(node->operand(0));
  if (text.type->kind == Type::Kind::tuple)
    text = exact(fmt::format("{}.r{}", text.code, node->number()), text.type->fields.at(node->number()).type);
  if (text.type->width == node->width) return text;
  text = as_integer(text, text.type->width);
  text.is_signed_value = text.is_unsigned_value = false;
  return text;
}

Text ExpressionWriter::helper_call(Node* node, std::string_view kind, unsigned width) {
  const Op op = node->op;
  const std::size_t pointers = !is_effect(op) ? 0
                               : op == Op::move_bytes || op == Op::copy_elements || op == Op::find_difference
                                   ? 2
                                   : 1;
  std::vector<Text> arguments;
  for (Node* operand : node->operands)
    arguments.push_back(as(operand, arguments.size() < pointers ? types.pointer(types.none())
                                                                : types.integer(operand->width, false)));
  // The function may call these as imports too, and a name has one declaration.
  if (kind == "memmove" || kind == "memset") {
    const Type* pointer = types.pointer(types.none());
    const Type* source = kind == "memset" ? types.integer(32, true) : pointer;
    return invoke(std::string(kind),
                  {.result = pointer, .parameters = {pointer, source, types.integer(interface_.word, false)}},
                  arguments);
  }
  const bool counts = op >= Op::popcount && op <= Op::trailing_zeros;
  Text text = exact(unit_.helper(kind, width) + argument_list(arguments),
                    counts             ? types.integer(32, true)
                    : node->width != 0 ? types.integer(node->width, false)
                                       : types.none());
  text.is_unsigned_value = true;
  return text;
}

Text ExpressionWriter::library_call(Node* node, std::string_view name) {
  FunctionType type{.result = types.floating(node->width)};
  std::vector<Text> arguments;
  for (Node* operand : node->operands | std::views::take(node->op == Op::bit_and ? 1 : 3))
    arguments.push_back(as(operand, type.parameters.emplace_back(type.result)));
  return invoke(fmt::format("{}{}", name,
                            node->width == 32   ? "f"
                            : node->width == 80 ? "l"
                                                : ""),
                type, arguments);
}

}  // namespace rea::decompiler::c
