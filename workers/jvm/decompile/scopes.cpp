#include "workers/jvm/decompile/scopes.h"

#include <algorithm>

namespace rea::jvm {
namespace {

class MentionSurvey {
  using Kind = ir::Statement::Kind;

 public:
  struct Step {
    const ir::Statements* list = nullptr;
    const ir::Statement* statement = nullptr;
  };
  struct Mentions {
    std::vector<Step> path;                 // to the first, as far as the lists hold all the others
    const ir::Statement* setter = nullptr;  // the first, if it is an assignment
    bool is_in_one_statement = true;        // of the last of those lists
  };

  explicit MentionSurvey(MethodIr& method) : mentions(method.variables.size()), method_(method) {}

  void visit(const ir::Statements& list) {
    path_.push_back({&list});
    for (const ir::Statement& statement : list) {
      path_.back().statement = &statement;
      visit(statement);
    }
    path_.pop_back();
  }

  std::vector<Mentions> mentions;  // by variable

 private:
  void mention(const Node* node, const ir::Statement* setter) {
    if (!MethodIr::is_variable(node)) return;
    Mentions& known = mentions[node->number()];
    method_.function.spend(known.path.empty() ? 16 * path_.size() : 1);
    if (known.path.empty()) known = {path_, setter};
    std::size_t depth = std::min(known.path.size(), path_.size());
    while (known.path[depth - 1].list != path_[depth - 1].list) --depth;
    if (depth < known.path.size()) known.is_in_one_statement = true;
    known.path.resize(depth);
    known.is_in_one_statement &= known.path.back().statement == path_[depth - 1].statement;
  }

  void visit_value(Node* value) {
    for_each_node(value, [&](const Node* node) { mention(node, nullptr); });
  }

  void visit(const ir::Statement& statement) {
    if (statement.kind == Kind::assign) {
      visit_value(statement.assignment.value);
      const auto [target, value] = statement.assignment;
      if (target == nullptr) return;
      // Each `catch` that ignores its exception has a parameter of its own.
      const LocalVariable& variable = method_.variable(target);
      if (!method_.is(value, Operation::Kind::caught) || variable.reads > 0 || variable.writes == 1)
        mention(target, &statement);
      return;
    }
    for (const ir::Statement& setup : statement.setup) visit(setup);
    for (Node* value : statement.values) visit_value(value);
    if (statement.kind == Kind::dispatch || statement.kind == Kind::attempt) {
      for (const ir::Statement& arm : statement.body) visit(arm.body);
      return;
    }
    visit(statement.body);
    if (statement.kind != Kind::loop) return visit(statement.otherwise);
    for (const ir::Statement& step : statement.otherwise) visit(step);
  }

  MethodIr& method_;
  std::vector<Step> path_;
};

// Java takes a handler to be entered from the very start of its `try`, as the graph now does.
class DefiniteAssignment {
 public:
  explicit DefiniteAssignment(MethodIr& method) : method_(method) {
    for (const Block* block : method.function.blocks) {
      for (const auto& [target, value] : block->assignments) {
        visit(value, block);
        if (target != nullptr) setters_[target].insert(block);
      }
      for (const Node* value : block->values) visit(value, block);
    }
  }

  bool holds_for(const Node* variable) {
    std::set<const Block*>& done = setters_[variable];
    for (std::vector<const Block*>& waiting = readers_[variable]; !waiting.empty();) {
      const Block* block = waiting.back();
      waiting.pop_back();
      if (block->id == 0) return false;
      method_.function.spend(8 * block->predecessors.size());
      for (const Block* from : block->predecessors) {
        if (done.insert(from).second) waiting.push_back(from);
      }
    }
    return true;
  }

 private:
  void visit(const Node* value, const Block* block) {
    method_.function.spend(4);
    if (method_.is(value, Operation::Kind::assign)) {
      visit(value->operand(1), block);
      setters_[value->operand(0)].insert(block);
    } else if (!MethodIr::is_variable(value)) {
      for (const Node* operand : value->operands) visit(operand, block);
    } else if (!setters_[value].contains(block)) {
      readers_[value].push_back(block);
    }
  }

  MethodIr& method_;
  std::map<const Node*, std::set<const Block*>> setters_;
  std::map<const Node*, std::vector<const Block*>> readers_;  // that read it before they set it
};

}  // namespace

Scopes::Scopes(MethodIr& method, const ir::Statements& body) {
  MentionSurvey survey(method);
  survey.visit(body);
  for (const LocalVariable& variable : method.variables) {
    const MentionSurvey::Mentions& found = survey.mentions[variable.node->number()];
    if (found.path.empty() || variable.is_parameter) continue;
    if (variable.writes == 0) throw GiveUp("it reads a local that nothing has set");
    const ir::Statement* first = found.path.back().statement;
    if (first == found.setter ||
        (found.is_in_one_statement && first->setup.size() == 1 && &first->setup[0] == found.setter)) {
      declaring.insert(found.setter);
    } else {
      before[first].push_back(variable.node);
    }
  }
  if (method.attempts.empty()) return;
  DefiniteAssignment assignment(method);
  for (const auto& [statement, variables] : before) {
    for (const Node* variable : variables) {
      if (!assignment.holds_for(variable)) doubted.insert(variable);
    }
  }
}

}  // namespace rea::jvm
