// A compiler writes `for (T x : xs)` with an iterator, or with an index and a length, that nothing else uses.

#include <algorithm>
#include <array>

#include "workers/jvm/decompile/scopes.h"

namespace rea::jvm {
namespace {

class ForEachRecovery {
  using Statement = ir::Statement;
  using Statements = ir::Statements;
  using Kind = Operation::Kind;

 public:
  ForEachRecovery(MethodIr& method, const Statements& body)
      : method_(method), mentions_(method.variables.size()) {
    visit_mentions(body, [&](const Node* variable) { ++mentions_[variable->number()]; });
  }

  void visit(Statements& list) {
    Statements out;
    for (Statement& statement : list) {
      visit(statement.body);
      visit(statement.otherwise);
      if (tests_first(statement)) {
        Statements label;
        if (!out.empty() && out.back().kind == Statement::Kind::label &&
            out.back().block == statement.block) {
          label.push_back(std::move(out.back()));
          out.pop_back();
        }
        if (statement.setup.empty()) {
          recover_iteration(statement, out);
        } else if (label.empty()) {  // a jump to the start would pass over the step
          recover_indexing(statement, out);
        }
        std::ranges::move(label, std::back_inserter(out));
      }
      out.push_back(std::move(statement));
    }
    list = std::move(out);
  }

 private:
  template <class Visit>
  void visit_mentions(const Statements& list, const Visit& visit) {
    const auto visit_node = [&](const Node* node) {
      method_.function.spend(1);
      if (MethodIr::is_variable(node)) visit(node);
    };
    ir::for_each_statement(list, [&](const Statement& each) {
      for (Node* value : {each.assignment.target, each.assignment.value}) {
        if (value != nullptr) for_each_node(value, visit_node);
      }
      for (Node* value : each.values) for_each_node(value, visit_node);
    });
  }

  [[nodiscard]] bool is_mentioned(const Node* variable, std::uint32_t times) const {
    return variable != nullptr && MethodIr::is_variable(variable) && mentions_[variable->number()] == times &&
           !method_.variable(variable).is_parameter;
  }

  static bool tests_first(const Statement& loop) {
    return loop.kind == Statement::Kind::loop && !loop.values.empty() && !loop.tests_last &&
           !loop.body.empty();
  }

  // Its first statement sets a variable that lives only in its body.
  bool starts_with_own_variable(const Statement& loop) {
    const Node* element = loop.body[0].assignment.target;
    std::uint32_t inside = 0;
    visit_mentions(loop.body, [&](const Node* variable) { inside += variable == element ? 1 : 0; });
    return is_mentioned(element, inside);
  }

  // Where the first thing is that evaluating `value` does for certain. A cast counts with its operand.
  Node** first_effect(Node*& value) const {
    const Operation* operation = method_.operation(value);
    for (Node*& operand : value->operands) {
      if (method_.has_effect_within(operand)) {
        Node** found = first_effect(operand);
        const bool is_cast_of_call = found == &operand && method_.is(value, Kind::cast) &&
                                     method_.has_effect(value) && !method_.is(operand, Kind::cast);
        return is_cast_of_call ? &value : found;
      }
      // The others are evaluated only at times, or after a variable has changed.
      bool sets_variable = false;
      for_each_node(operand, [&](const Node* node) {
        method_.function.spend(1);
        sets_variable |= method_.operation(node) != nullptr && method_.operation(node)->sets_variable();
      });
      if (operation == nullptr || sets_variable) return nullptr;
    }
    return method_.has_effect(value) ? &value : nullptr;
  }

  // The loop's test, if it goes on while that relation holds.
  [[nodiscard]] const Node* test_of(const Statement& loop, Relation relation) const {
    auto wanted = static_cast<std::int64_t>(relation);
    const Node* test = loop.values[0];
    for (; test->op == Op::bit_xor; test = test->operand(0)) wanted ^= 1;
    return method_.is(test, Kind::test) && method_.operation(test)->number == wanted ? test : nullptr;
  }

  [[nodiscard]] bool is_call_on(const Node* call, const Node* iterator, std::string_view name) const {
    return method_.calls(call, "java/util/Iterator", name) && call->operands.size() == 1 &&
           call->operand(0) == iterator;
  }

  [[nodiscard]] bool is_iterable(std::string_view name) const {
    return name.starts_with("java/") ||
           std::ranges::any_of(
               std::array{"java/lang/Iterable", "java/util/Collection", "java/util/List", "java/util/Set"},
               [&](const char* kind) { return method_.program.hierarchy().is_subtype(name, kind); });
  }

  void recover_iteration(Statement& loop, Statements& before) {
    const Node* test = test_of(loop, Relation::ne);
    if (test == nullptr || before.empty() || !loop.otherwise.empty()) return;
    const auto [iterator, start] = before.back().assignment;
    Statement& first = loop.body[0];
    Node*& whole = first.values.empty() ? first.assignment.value : first.values[0];
    if (!is_mentioned(iterator, 3) || !method_.is(start, Kind::call_virtual) ||
        !method_.calls(start, "", "iterator") || start->operands.size() != 1 || !test->operand(1)->is(0) ||
        !is_call_on(test->operand(0), iterator, "hasNext") || whole == nullptr ||
        first.kind == Statement::Kind::loop || !is_iterable(method_.operation(start)->constant->member.owner))
      return;
    Node** place = first_effect(whole);
    if (place == nullptr ||
        !is_call_on(method_.is(*place, Kind::cast) ? (*place)->operand(0) : *place, iterator, "next"))
      return;
    if (*place != first.assignment.value) {
      // It was used only once, and so was written where it is used.
      Node* element = method_.add_variable();
      method_.variable(element) = {
          .node = element, .type = method_.operation(*place)->type, .reads = 1, .writes = 1};
      mentions_.push_back(2);
      const Assignment taking{element, std::exchange(*place, element)};
      loop.body.insert(loop.body.begin(), Statement{.assignment = taking});
    } else if (!starts_with_own_variable(loop) ||
               (!method_.is(whole, Kind::cast) &&
                method_.variable(first.assignment.target).type != object_type)) {
      return;
    }
    before.pop_back();
    take_elements(loop, start->operand(0), method_.operation(start)->wanted[0]);
  }

  void recover_indexing(Statement& loop, Statements& before) {
    const Node* test = test_of(loop, Relation::lt);
    if (test == nullptr || before.empty() || loop.otherwise.size() != 1 || !starts_with_own_variable(loop))
      return;
    const auto [index, first] = loop.setup[0].assignment;
    const auto [length, measure] = before.back().assignment;
    const auto [stepped, step] = loop.otherwise[0].assignment;
    const Node* value = loop.body[0].assignment.value;
    if (!is_mentioned(index, 5) || !is_mentioned(length, 2) || !first->is(0) ||
        !method_.is(measure, Kind::length) || test->operands != ir::Operands{index, length} ||
        stepped != index || !method_.is(step, Kind::binary) || method_.operation(step)->symbol != "+" ||
        step->operand(0) != index || !step->operand(1)->is(1))
      return;
    Node* array = measure->operand(0);
    if (!MethodIr::is_variable(array) || method_.variable(array).writes > 1 ||
        !method_.variable(array).type.starts_with('[') || !method_.is(value, Kind::read_element) ||
        value->operands != ir::Operands{array, index})
      return;
    const LocalVariable& held = method_.variable(array);
    before.pop_back();
    if (is_mentioned(array, 3) && held.debug == nullptr && !before.empty() &&
        before.back().assignment.target == array) {
      array = before.back().assignment.value;
      before.pop_back();
    }
    take_elements(loop, array, held.type);
  }

  void take_elements(Statement& loop, Node* source, Type type) {
    const auto [element, value] = loop.body[0].assignment;
    method_.function.origin = value->origin;
    Node* each = method_.make({.kind = Kind::each, .type = method_.operation(value)->type, .wanted = {type}},
                              {source});
    loop.setup = {{.assignment = {element, each}}};
    loop.values.clear();
    loop.otherwise.clear();
    loop.body.erase(loop.body.begin());
  }

  MethodIr& method_;
  std::vector<std::uint32_t> mentions_;  // by variable
};

}  // namespace

void recover_for_each_loops(MethodIr& method, ir::Statements& body) {
  ForEachRecovery(method, body).visit(body);
}

}  // namespace rea::jvm
