#include "workers/jvm/decompile/method_writer.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/words.h"
#include "workers/jvm/decompile/expression_writer.h"
#include "workers/jvm/decompile/scopes.h"
#include "workers/jvm/names.h"
#include "workers/jvm/sink.h"

namespace rea::jvm {
namespace {

// A class file lists them in an attribute, and a DEX in an annotation.
class ThrownClasses final : public Sink {
 public:
  using Sink::Sink;

  static std::vector<std::string_view> of(const JavaProgram::FoundMethod& found) try {
    Budget budget(0);
    ThrownClasses thrown(*found.source, budget);
    found.source->describe(found.method, thrown);
    return std::move(thrown.names_);
  } catch (const Damage&) {
    return {};
  }

  void word(std::string_view text) override {
    if (text.starts_with('\n') || text == "throws") is_listing_ = text == "throws";
  }
  void annotation(std::string_view descriptor) override {
    is_listing_ = descriptor == "Ldalvik/annotation/Throws;";
  }
  void type(std::string_view name) override {
    if (is_listing_) names_.push_back(name);
  }

 private:
  std::vector<std::string_view> names_;
  bool is_listing_ = false;
};

class MethodWriter {
  using Statement = ir::Statement;
  using Statements = std::span<const Statement>;
  using Kind = Statement::Kind;

 public:
  MethodWriter(MethodIr& method, const ir::Statements& body)
      : method_(method), body_(body), scopes_(method, body), write_(method) {
    ir::for_each_statement(body, [&](const Statement& each) {
      if (each.kind == Kind::again && each.from != nullptr) continued_.insert(each.block);
    });
  }

  analysis::Pseudocode run() {
    code_.signature = declaration();
    add_line(*code_.signature + " {", method_.address);
    write_block(body_);
    add_line("}");
    std::vector<analysis::PseudocodeLine> imports;
    for (const std::string& name : write_.classes.imports())
      imports.push_back({fmt::format("import {};", name)});
    if (!imports.empty()) imports.emplace_back();
    code_.lines.insert(code_.lines.begin(), imports.begin(), imports.end());
    code_.intrinsics = write_.intrinsics;
    return std::move(code_);
  }

 private:
  std::string declaration() {
    const Method& declared = method_.found.method;
    if (declared.name == "<clinit>") return "static";
    // Java has no word for bridge, varargs or synthetic, and a DEX spells out what `synchronized` does.
    constexpr std::uint32_t written = 0xd3f;
    std::string text = modifiers(declared.access & written, Declared::method);
    if (declared.name == "<init>") {
      const std::string name = write_.classes.spell(method_.type_of_class(method_.found.owner.name));
      text += name.ends_with('`') ? name : name.substr(name.rfind('.') + 1);
    } else {
      text +=
          write_.classes.spell(prototype_of(declared.descriptor).result) + ' ' + identifier(declared.name);
    }
    std::vector<std::string> parameters;
    for (const Node* parameter : method_.parameters) parameters.push_back(declare(parameter));
    code_.locals.clear();
    std::vector<std::string> thrown;
    for (const std::string_view name : ThrownClasses::of(method_.found))
      thrown.push_back(write_.classes.spell(method_.type_of_class(name)));
    return fmt::format("{}({}){}{}", text, join(parameters), thrown.empty() ? "" : " throws ", join(thrown));
  }

  std::string declare(const Node* variable, const Node* first_value = nullptr) {
    return code_.locals.emplace_back(write_.classes.spell(write_.typing.of(variable)) + ' ' +
                                     write_.names.declare(variable, first_value));
  }

  void add_line(std::string_view text, Address origin = 0) {
    std::vector<Address> addresses = std::exchange(write_.addresses, {});
    if (origin != 0) addresses.push_back(origin);
    std::ranges::sort(addresses);
    addresses.erase(std::ranges::unique(addresses).begin(), addresses.end());
    code_.lines.push_back({std::string(2 * depth_, ' ').append(text), std::move(addresses)});
    method_.function.spend(32 * code_.lines.back().text.size());
  }

  const std::string& label_of(const Block* block, std::string_view stem) {
    return labels_.try_emplace({block, stem}, fmt::format("{}{}", stem, labels_.size() + 1)).first->second;
  }

  std::string value_of(const Statement& statement, Exit exit) {
    return write_.as(statement.values[0], write_.typing.wanted(exit, statement.values[0])).code;
  }

  std::string assignment(const Statement& statement) {
    const auto [target, value] = statement.assignment;
    if (value->is_constant() || value->op == Op::symbol) write_.addresses.push_back(value->origin);
    if (!scopes_.declaring.contains(&statement)) return write_.statement(statement.assignment);
    const std::string declared = declare(target, value);
    return fmt::format("{} = {}", declared, write_.as(value, write_.typing.of(target)).code);
  }

  void write_declarations(const Statement& statement) {
    const auto found = scopes_.before.find(&statement);
    if (found == scopes_.before.end()) return;
    for (const Node* variable : found->second) {
      const std::string zero = " = " + number_literal(0, write_.typing.of(variable)).code;
      add_line(declare(variable) + (scopes_.doubted.contains(variable) ? zero : "") + ';');
    }
  }

  [[nodiscard]] bool declares(const Statement& statement) const {
    return scopes_.before.contains(&statement) || scopes_.declaring.contains(&statement);
  }

  void write_block(Statements list) {
    const std::size_t scope = write_.names.mark();
    ++depth_;
    for (const Statement& statement : list) {
      write_declarations(statement);
      write_statement(statement);
    }
    --depth_;
    write_.names.release(scope);
  }

  void write_statement(const Statement& statement) {
    const Address origin = statement.origin;
    switch (statement.kind) {
      case Kind::assign:
        if (const std::string text = assignment(statement); text != "super()") add_line(text + ';');
        return write_.addresses.clear();
      case Kind::conditional: return write_conditional(statement, "");
      case Kind::loop: return write_loop(statement, "");
      case Kind::dispatch: return write_dispatch(statement, "");
      case Kind::attempt: return write_attempt(statement);
      case Kind::label: return write_labelled(statement);
      case Kind::give_back:
        return add_line(statement.values.empty()
                            ? "return;"
                            : fmt::format("return {};", value_of(statement, Exit::give_back)),
                        origin);
      case Kind::jump: return add_line(fmt::format("break {};", label_of(statement.block, "block")), origin);
      case Kind::leave: return add_line("break;", origin);
      case Kind::again:
        return add_line(continued_.contains(statement.block) && statement.from != nullptr
                            ? fmt::format("continue {};", label_of(statement.block, "loop"))
                            : "continue;",
                        origin);
      default:
        if (statement.values.empty()) throw GiveUp("its handlers cannot be nested");
        add_line(fmt::format("throw {};", value_of(statement, Exit::stop)), origin);
    }
  }

  void write_labelled(const Statement& statement) {
    const std::string label = label_of(statement.block, "block") + ": ";
    const Statement& first = statement.body[0];
    if (statement.body.size() == 1 && !declares(first)) {
      if (first.kind == Kind::loop) return write_loop(first, label);
      if (first.kind == Kind::dispatch) return write_dispatch(first, label);
    }
    add_line(label + '{');
    write_block(statement.body);
    add_line("}");
  }

  void write_conditional(const Statement& statement, std::string_view start) {
    const bool is_negated = statement.body.empty() && !statement.otherwise.empty();
    add_line(fmt::format("{}if ({}) {{", start, write_.condition(statement.values[0], is_negated).code),
             statement.origin);
    write_block(is_negated ? statement.otherwise : statement.body);
    const Statements rest = is_negated ? Statements() : statement.otherwise;
    if (rest.size() == 1 && rest[0].kind == Kind::conditional && !declares(rest[0]))
      return write_conditional(rest[0], "} else ");
    if (!rest.empty()) {
      add_line("} else {");
      write_block(rest);
    }
    add_line("}");
  }

  void write_loop(const Statement& loop, std::string start) {
    if (continued_.contains(loop.block)) start += label_of(loop.block, "loop") + ": ";
    const auto test = [&] { return loop.values.empty() ? "" : write_.condition(loop.values[0]).code; };
    const auto listed = [&](Statements list) {
      std::vector<std::string> parts;
      for (const Statement& each : list) parts.push_back(assignment(each));
      return join(parts);
    };
    const std::size_t scope = write_.names.mark();
    if (!loop.setup.empty() && method_.is(loop.setup[0].assignment.value, Operation::Kind::each)) {
      const auto [element, each] = loop.setup[0].assignment;
      const std::string source = write_.as(each, "").code;
      add_line(fmt::format("{}for ({} : {}) {{", start, declare(element), source), loop.origin);
    } else if (!loop.setup.empty() || !loop.otherwise.empty()) {
      const std::string setup = listed(loop.setup);
      add_line(fmt::format("{}for ({}; {}; {}) {{", start, setup, test(), listed(loop.otherwise)),
               loop.origin);
    } else if (loop.tests_last) {
      add_line(start + "do {");
    } else {
      add_line(fmt::format("{}while ({}) {{", start, loop.values.empty() ? "true" : test()), loop.origin);
    }
    write_block(loop.body);
    add_line(loop.tests_last ? fmt::format("}} while ({});", test()) : "}",
             loop.tests_last ? loop.origin : 0);
    write_.names.release(scope);
  }

  void write_dispatch(const Statement& statement, std::string_view start) {
    const Node* subject = statement.values[0];
    add_line(fmt::format("{}switch ({}) {{", start, value_of(statement, Exit::dispatch)), statement.origin);
    const auto labels = method_.case_labels.find(subject);
    const Type type = write_.typing.of(subject) == "C" ? "C" : "I";
    ++depth_;
    for (const Statement& arm : statement.body) {
      if (arm.cases.empty()) add_line("default:");
      for (const std::int64_t value : arm.cases) {
        add_line(fmt::format("case {}:", labels != method_.case_labels.end()
                                             ? labels->second.at(value)
                                             : number_literal(value, type).code));
      }
      const bool needs_scope =
          std::ranges::any_of(arm.body, [&](const Statement& each) { return declares(each); });
      if (needs_scope) code_.lines.back().text += " {";
      write_block(arm.body);
      if (needs_scope) add_line("}");
    }
    --depth_;
    add_line("}");
  }

  // Its first statement takes the exception.
  Statements handler_of(const Statement& arm) const {
    const Statement* first = arm.body.empty() ? nullptr : &arm.body[0];
    if (first == nullptr || first->kind != Kind::assign ||
        !method_.is(first->assignment.value, Operation::Kind::caught))
      throw GiveUp("its handlers cannot be nested");
    return Statements(arm.body).subspan(1);
  }

  void write_catch(const Statement& arm) {
    const Statements rest = handler_of(arm);
    const Statement& first = arm.body[0];
    const auto [target, value] = first.assignment;
    const Operation& caught = *method_.operation(value);
    std::string types;
    for (const Type type : caught.clause->types)
      types.append(types.empty() ? "" : " | ").append(write_.classes.spell(type));
    const std::size_t scope = write_.names.mark();
    const bool is_own = scopes_.declaring.contains(&first) &&
                        (method_.variable(target).writes == 1 || write_.typing.of(target) == caught.type);
    const std::string name =
        is_own ? write_.names.declare(target) : write_.names.declare_other(throwable_type);
    add_line(fmt::format("}} catch ({} {}) {{", types.empty() ? "Throwable" : types, name), value->origin);
    if (!is_own && method_.variable(target).reads > 0) {
      ++depth_;
      add_line(fmt::format(
          "{} = {};", scopes_.declaring.contains(&first) ? declare(target) : write_.names.of(target), name));
      --depth_;
    }
    write_block(rest);
    write_.names.release(scope);
  }

  void write_try(const Statement& statement) {
    add_line("try {");
    write_block(statement.body[0].body);
    for (const Statement& arm : Statements(statement.body).subspan(1)) write_catch(arm);
  }

  [[nodiscard]] bool has_only_catches(const Statement& statement) const {
    return statement.kind == Kind::attempt && method_.attempts.at(statement.block) == Attempt::catches;
  }

  void write_attempt(const Statement& statement) {
    const ir::Statements& inner = statement.body[0].body;
    if (has_only_catches(statement)) {
      write_try(statement);
    } else if (method_.attempts.at(statement.block) == Attempt::synchronized) {
      add_line(fmt::format("synchronized ({}) {{", value_of(statement, Exit::attempt)), statement.origin);
      write_block(inner);
    } else {
      if (inner.size() == 1 && has_only_catches(inner[0]) && !declares(inner[0])) {
        write_try(inner[0]);
      } else {
        add_line("try {");
        write_block(inner);
      }
      add_line("} finally {");
      write_block(handler_of(statement.body[1]));
    }
    add_line("}");
  }

  MethodIr& method_;
  const ir::Statements& body_;
  Scopes scopes_;
  ExpressionWriter write_;
  analysis::Pseudocode code_;
  std::size_t depth_ = 0;
  std::set<const Block*> continued_;  // the loops that need a label
  std::map<std::pair<const Block*, std::string_view>, std::string> labels_;
};

}  // namespace

analysis::Pseudocode write_java(MethodIr& method, const ir::Statements& body) {
  return MethodWriter(method, body).run();
}

}  // namespace rea::jvm
