#include "workers/decompiler/structure/declarations.h"

#include <map>

namespace rea::decompiler {
namespace {

class Survey {
  using Kind = Statement::Kind;

 public:
  struct Uses {
    const Node* variable = nullptr;
    const Statement* first = nullptr;  // if its first use is an assignment that could declare it
    std::size_t scope = 0;             // that holds that
  };

  explicit Survey(const Variables& variables) : variables_(variables) {
    for (const Node* node : variables.nodes()) {
      if (node->op == Op::parameter) mention(node, nullptr);
    }
  }

  void visit_scope(const Statements& list) {
    open();
    for (const Statement& statement : list) visit(statement);
    close();
  }

  std::vector<Uses> uses;
  bool jumps_backwards = false;

 private:
  void open() {
    scopes_.push_back(is_open_.size());
    is_open_.push_back(true);
  }

  void close() {
    is_open_[scopes_.back()] = false;
    scopes_.pop_back();
  }

  void mention(const Node* node, const Statement* assignment) {
    if (!variables_.is_named(node)) return;
    const auto [known, is_new] = index_.try_emplace(variables_.of(node)->id, uses.size());
    if (is_new) return uses.push_back({node, assignment, assignment != nullptr ? scopes_.back() : 0});
    Uses& earlier = uses[known->second];
    if (earlier.first != nullptr && !is_open_[earlier.scope]) earlier.first = nullptr;
  }

  void visit_values(const Statement& statement) {
    for (const Node* value : statement.values)
      variables_.visit(value, [&](const Node* node) { mention(node, nullptr); });
  }

  void visit_assignment(const Statement& statement, bool may_declare) {
    variables_.visit(statement.assignment, [&](const Node* node) { mention(node, nullptr); });
    if (statement.assignment.target != nullptr)
      mention(statement.assignment.target, may_declare ? &statement : nullptr);
  }

  void visit(const Statement& statement) {
    if (statement.kind == Kind::assign) return visit_assignment(statement, true);
    if (statement.kind == Kind::label) passed_.insert(statement.block);
    jumps_backwards |= statement.kind == Kind::jump && passed_.contains(statement.block);
    open();
    for (const Statement& setup : statement.setup) visit_assignment(setup, true);
    if (!statement.tests_last) visit_values(statement);
    visit_scope(statement.body);
    if (statement.tests_last) visit_values(statement);
    if (statement.kind == Kind::loop) {
      for (const Statement& step : statement.otherwise) visit_assignment(step, false);
    } else {
      visit_scope(statement.otherwise);
    }
    close();
  }

  const Variables& variables_;
  std::map<std::uint32_t, std::size_t> index_;
  std::vector<std::size_t> scopes_;
  std::vector<bool> is_open_;
  std::set<const Block*> passed_;
};

}  // namespace

Declarations::Declarations(const Variables& variables, const Statements& body) {
  Survey survey(variables);
  survey.visit_scope(body);
  for (const Survey::Uses& uses : survey.uses) {
    // A jump back into a block would find its variables gone.
    if (uses.first != nullptr && (!survey.jumps_backwards || uses.scope == 0)) {
      in_place.insert(uses.first);
    } else {
      at_top.push_back(uses.variable);
    }
  }
}

}  // namespace rea::decompiler
