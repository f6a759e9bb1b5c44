#include "workers/decompiler/c/function_writer.h"

#include <fmt/core.h>

#include <algorithm>

#include "workers/decompiler/structure/declarations.h"

namespace rea::decompiler::c {
namespace {

using Kind = Statement::Kind;

constexpr std::size_t deepest_indent = 40;

// What stops after a call is a call that never returns, and needs no word.
bool is_implied(const Statements& list, std::size_t index) {
  return list[index].kind == Kind::stop && index > 0 && list[index - 1].kind == Kind::assign &&
         list[index - 1].assignment.value->op == Op::call;
}

bool is_one_line(const Statements& list) {
  return (list.size() == 1 || (list.size() == 2 && is_implied(list, 1))) &&
         (list[0].kind == Kind::assign || (list[0].kind >= Kind::give_back && list[0].kind <= Kind::again));
}

}  // namespace

FunctionWriter::FunctionWriter(Function& function, const Variables& variables, const Interface& interface,
                               Unit& unit)
    : function_(function),
      variables_(variables),
      interface_(interface),
      unit_(unit),
      inference_(function, variables, interface, unit.types),
      scope_(function, variables, interface, inference_, unit),
      expressions_(function, variables, interface, inference_, scope_, unit) {}

FunctionType FunctionWriter::type() const {
  FunctionType type{.result = scope_.result()};
  for (std::size_t index = 0; index < interface_.parameters.size(); ++index)
    type.parameters.push_back(scope_.parameter(index).type);
  return type;
}

std::string FunctionWriter::signature(std::string_view name) {
  unit_.types.spell(scope_.result());  // structs are numbered as they are read
  std::string list;
  for (std::size_t index = 0; index < interface_.parameters.size(); ++index)
    list += (index == 0 ? "" : ", ") +
            unit_.types.spell(scope_.parameter(index).type, scope_.parameter(index).name);
  return unit_.types.spell(scope_.result(), fmt::format("{}({})", name, list.empty() ? "void" : list));
}

std::vector<Line> FunctionWriter::write(
    std::string_view name, const std::function<std::string(const Node*, const Entity&)>& storage_of) {
  const Statements body = structure(function_, variables_);
  const std::string head = signature(name) + " {";
  for (const Node* node : unit_.is_compilable ? scope_.globals() : std::vector<const Node*>()) {
    const Entity& entity = scope_.of(node);
    const std::string storage = storage_of(node, entity);
    if (entity.kind != Entity::Kind::function) define_place(entity, storage);
  }
  add_line(head);
  ++depth_;
  declare_frame();
  declare(body);
  write_list(body);
  --depth_;
  add_line("}");
  for (const std::string& macro : macros_) add_line("#undef " + macro);
  return std::move(lines_);
}

void FunctionWriter::define_place(const Entity& entity, const std::string& address) {
  const std::string pointer = unit_.types.spell(unit_.types.pointer(entity.type));
  lines_.push_back({fmt::format("#define {} ({}({})({}))", entity.name,
                                entity.kind == Entity::Kind::object ? "*" : "", pointer, address)});
  macros_.push_back(entity.name);
}

// The compilable form keeps the objects where the machine code has them, in case one is used to reach
// another.
void FunctionWriter::declare_frame() {
  if (scope_.frame().empty()) return;
  constexpr std::int64_t margin = 64;
  const std::int64_t bottom =
      (std::min(interface_.frame_bottom, scope_.frame().begin()->first) - margin) & -margin;
  const std::int64_t top = std::max<std::int64_t>(scope_.frame().rbegin()->first, 0) + 4 * margin;
  if (unit_.is_compilable) add_line(fmt::format("_Alignas(16) char stack_frame[{}];", top - bottom));
  for (const auto& [offset, node] : scope_.frame()) {
    const Entity& entity = scope_.of(node);
    const std::string length =
        entity.kind == Entity::Kind::array
            ? fmt::format("[{}]", entity.size / std::max<std::int64_t>(entity.type->size(), 1))
            : "";
    locals_.push_back(unit_.types.spell(entity.type, entity.name + length));
    if (unit_.is_compilable) {
      define_place(entity, fmt::format("stack_frame + {}", offset - bottom + interface_.frame_misalignment));
    } else {
      add_line(locals_.back() + ";").is_declaration = true;
    }
  }
}

void FunctionWriter::declare(const Statements& body) {
  Declarations declarations(variables_, body);
  declarations_ = std::move(declarations.in_place);
  std::vector<std::pair<const Type*, std::string>> groups;
  for (const Node* node : declarations.at_top) {
    const auto is_this = [&](const Node* parameter) {
      return variables_.of(parameter) == variables_.of(node);
    };
    if (std::ranges::any_of(interface_.parameters, is_this)) continue;
    const Entity& entity = scope_.of(node);
    locals_.push_back(unit_.types.spell(entity.type, entity.name));
    const auto group = std::ranges::find_if(
        groups, [&](const auto& each) { return each.first == entity.type && each.second.size() < 72; });
    if (group == groups.end()) {
      groups.emplace_back(entity.type, locals_.back());
    } else {
      group->second += ", " + locals_.back().substr(locals_.back().rfind(' ') + 1);
    }
  }
  for (const auto& [type, text] : groups) add_line(text + ";").is_declaration = true;
}

Line& FunctionWriter::add_line(const std::string& text) {
  function_.spend(text.size());
  return lines_.emplace_back(Line{std::string(2 * std::min(depth_, deepest_indent), ' ') + text});
}

// To the last line.
void FunctionWriter::attribute(const Statement& statement) {
  Line& line = lines_.back();
  const auto note = [&](const Node* node) {
    if (node->op == Op::address) line.mentions.push_back(node->number());
    if (is_leaf(node->op) || variables_.is_named(node)) return;
    line.origins.push_back(node->origin);
    if (node->op == Op::call && !interface_.calls[node->number()].note.empty())
      line.notes.push_back(interface_.calls[node->number()].note);
  };
  if (statement.kind == Kind::assign) {
    const Node* value = statement.assignment.value;
    if (statement.assignment.target == value) {
      line.origins.push_back(value->origin);
      if (value->op == Op::call && !interface_.calls[value->number()].note.empty())
        line.notes.push_back(interface_.calls[value->number()].note);
    }
    variables_.visit(statement.assignment, note);
    line.evaluated.push_back(statement.assignment);
  } else if (statement.origin != 0) {
    line.origins.push_back(statement.origin);
  }
  for (Node* value : statement.values) {
    variables_.visit(value, note);
    line.evaluated.push_back({nullptr, value});
  }
}

std::string FunctionWriter::assignment(const Statement& statement) {
  const Assignment& assignment = statement.assignment;
  if (!declarations_.contains(&statement)) return expressions_.statement(assignment);
  const Entity& entity = scope_.of(assignment.target);
  locals_.push_back(unit_.types.spell(entity.type, entity.name));
  return fmt::format(
      "{} = {}", locals_.back(),
      expressions_.as(assignment.value, entity.type, assignment.target == assignment.value).code);
}

std::string FunctionWriter::label_of(const Block* block) {
  return fmt::format("label{}", labels_.try_emplace(block, labels_.size() + 1).first->second);
}

void FunctionWriter::write_list(const Statements& list) {
  for (auto each = list.begin(); each != list.end(); ++each) {
    const Statement& statement = *each;
    switch (statement.kind) {
      case Kind::conditional: write_conditional(statement, ""); continue;
      case Kind::loop: write_loop(statement); continue;
      case Kind::dispatch: write_dispatch(statement); continue;
      case Kind::label:
        add_line(label_of(statement.block) + (std::next(each) == list.end() ? ":;" : ":")).text.erase(0, 2);
        continue;
      case Kind::assign: add_line(assignment(statement) + ";"); break;
      case Kind::give_back: write_return(statement); break;
      case Kind::jump: add_line(fmt::format("goto {};", label_of(statement.block))); break;
      case Kind::leave: add_line("break;"); break;
      case Kind::again: add_line("continue;"); break;
      default:
        if (is_implied(list, each - list.begin())) continue;
        add_line(unit_.helper("trap") + "();");
    }
    attribute(statement);
  }
}

void FunctionWriter::write_return(const Statement& statement) {
  const Type* type = scope_.result();
  std::string list;
  for (std::size_t index = 0; index < statement.values.size(); ++index)
    list +=
        (index == 0 ? "" : ", ") +
        expressions_
            .as(statement.values[index], type->kind == Type::Kind::tuple ? type->fields[index].type : type)
            .code;
  if (type->kind == Type::Kind::tuple) list = fmt::format("({}){{{}}}", unit_.types.spell(type), list);
  add_line(list.empty() ? "return;" : fmt::format("return {};", list));
}

// A closing brace is the caller's to write.
void FunctionWriter::write_block(const std::string& head, const Statement& statement, const Statements& body,
                                 bool needs_braces) {
  add_line(head + (needs_braces ? " {" : ""));
  attribute(statement);
  ++depth_;
  write_list(body);
  --depth_;
}

void FunctionWriter::write_conditional(const Statement& statement, const std::string& prefix) {
  const auto is_bare = [&](const Statements& list) {
    return is_one_line(list) && !declarations_.contains(list.data());
  };
  const Statements& otherwise = statement.otherwise;
  const bool chains = otherwise.size() == 1 && otherwise[0].kind == Kind::conditional;
  const bool has_braces = prefix.starts_with('}') || !is_bare(statement.body) ||
                          (!otherwise.empty() && !chains && !is_bare(otherwise));
  write_block(fmt::format("{}if ({})", prefix, expressions_.condition(statement.values[0]).code), statement,
              statement.body, has_braces);
  const std::string next = has_braces ? "} else" : "else";
  if (chains) return write_conditional(otherwise[0], next + " ");
  if (!otherwise.empty()) write_block(next, {.kind = Kind::arm}, otherwise, has_braces);
  if (has_braces) add_line("}");
}

void FunctionWriter::write_loop(const Statement& loop) {
  if (loop.tests_last) {
    write_block("do", {.kind = Kind::arm}, loop.body, true);
    add_line(fmt::format("}} while ({});", expressions_.condition(loop.values[0]).code));
    return attribute(loop);
  }
  const std::string setup = loop.setup.empty() ? "" : assignment(loop.setup[0]);
  const std::string test = loop.values.empty() ? "" : expressions_.condition(loop.values[0]).code;
  std::string step;
  for (const Statement& each : loop.otherwise) step += (step.empty() ? "" : ", ") + assignment(each);
  const bool has_braces = !is_one_line(loop.body) || declarations_.contains(loop.body.data());
  const std::size_t head = lines_.size();
  write_block(step.empty() ? fmt::format("while ({})", test.empty() ? "true" : test)
                           : fmt::format("for ({}; {}; {})", setup, test, step),
              loop, loop.body, has_braces);
  for (const Statement& each : loop.otherwise) lines_[head].origins.push_back(each.assignment.value->origin);
  for (const Statements* part : {&loop.setup, &loop.otherwise}) {
    for (const Statement& each : *part) lines_[head].evaluated.push_back(each.assignment);
  }
  if (has_braces) add_line("}");
}

void FunctionWriter::write_dispatch(const Statement& dispatch) {
  Node* subject = dispatch.values[0];
  Text text = expressions_.integer(subject);
  const bool is_signed = text.is_signed_value;
  text = expressions_.read_as(text, subject->width, is_signed);
  add_line(fmt::format("switch ({}) {{", text.code));
  attribute(dispatch);
  for (const Statement& arm : dispatch.body) {
    if (arm.cases.empty()) add_line("default:");
    for (const std::int64_t value : arm.cases) {
      const Notation notation = subject->width == 8 ? Notation::character : Notation::number;
      add_line(fmt::format("case {}:", expressions_
                                           .literal(static_cast<Bits>(value) & mask_of(subject->width),
                                                    subject->width, is_signed, notation)
                                           .code));
    }
    ++depth_;
    write_list(arm.body);
    if (arm.body.empty() && &arm == &dispatch.body.back()) add_line("break;");
    --depth_;
  }
  add_line("}");
}

}  // namespace rea::decompiler::c
