#include <algorithm>

#include "workers/jvm/decompile/scopes.h"

namespace rea::jvm {
namespace {

class GotoRemoval {
  using Statement = ir::Statement;
  using Statements = ir::Statements;
  using Kind = Statement::Kind;

 public:
  explicit GotoRemoval(MethodIr& method) : method_(method) {}

  void run(Statements& body) {
    visit(body);
    if (!pending_.empty()) throw GiveUp("it jumps into the middle of a loop, which Java cannot express");
  }

 private:
  struct OpenLoop {
    Statement* loop = nullptr;
    const Block* last_label = nullptr;  // a jump to the end of its body continues it
  };

  // A jump to the start of an arm comes from the arm that falls into it.
  static void move_labels_to_previous_arms(Statements& arms) {
    for (std::size_t index = 1; index < arms.size(); ++index) {
      Statements& own = arms[index].body;
      if (own.empty() || own.front().kind != Kind::label) continue;
      arms[index - 1].body.push_back(std::move(own.front()));
      own.erase(own.begin());
    }
  }

  // A `stop` without a value marks where a `finally` ends.
  void end_finally(Statements& handler, Block* label) {
    for (Statement& statement : handler) {
      method_.function.spend(1);
      if (statement.kind == Kind::stop && statement.values.empty())
        statement = {.kind = Kind::jump, .block = label};
      const bool has_own_end = is_finally(statement);
      end_finally(has_own_end ? statement.body[0].body : statement.body, label);
      end_finally(statement.otherwise, label);
    }
  }

  [[nodiscard]] bool is_finally(const Statement& statement) const {
    return statement.kind == Kind::attempt && method_.attempts.at(statement.block) == Attempt::finally;
  }

  void visit_jump(Statement& jump) {
    for (auto open = loops_.rbegin(); open != loops_.rend(); ++open) {
      if (jump.block != open->loop->block && jump.block != open->last_label) continue;
      jump.kind = Kind::again;
      jump.block = open->loop->block;
      jump.from = open != loops_.rbegin() ? jump.block : nullptr;
      return;
    }
    pending_.try_emplace(jump.block, clock_);
  }

  // `continue` would run a step or a last test that a jump to the start passes over.
  static void spell_out_end(Statement& loop) {
    std::ranges::move(std::exchange(loop.otherwise, {}), std::back_inserter(loop.body));
    if (!std::exchange(loop.tests_last, false)) return;
    loop.body.push_back({.kind = Kind::conditional,
                         .origin = loop.origin,
                         .values = std::exchange(loop.values, {}),
                         .otherwise = {{.kind = Kind::leave}}});
  }

  static bool jumps_to(const Statements& list, const Block* target) {
    bool is_found = false;
    ir::for_each_statement(
        list, [&](const Statement& each) { is_found |= each.kind == Kind::jump && each.block == target; });
    return is_found;
  }

  void visit_loop(Statement& loop) {
    if ((loop.tests_last || !loop.otherwise.empty()) && jumps_to(loop.body, loop.block)) spell_out_end(loop);
    const bool ends_in_label = !loop.body.empty() && loop.body.back().kind == Kind::label;
    loops_.push_back({&loop, ends_in_label ? loop.body.back().block : nullptr});
    visit(loop.body);
    loops_.pop_back();
  }

  void visit(Statement& statement) {
    if (statement.kind == Kind::again) statement.from = nullptr;
    if (statement.kind == Kind::jump) return visit_jump(statement);
    if (statement.kind == Kind::loop) return visit_loop(statement);
    if (statement.kind == Kind::dispatch) move_labels_to_previous_arms(statement.body);
    if (is_finally(statement)) {
      Statements& handler = statement.body[1].body;
      Block* end = method_.function.add_block(0);
      end_finally(handler, end);
      if (!handler.empty() && handler.back().block == end) handler.pop_back();
      handler.push_back({.kind = Kind::label, .block = end});
    }
    visit(statement.body);
    visit(statement.otherwise);
  }

  static bool is_left_by_break(const Statements& list) {
    return std::ranges::any_of(list, [](const Statement& each) {
      return each.kind == Kind::leave || (each.kind != Kind::loop && each.kind != Kind::dispatch &&
                                          (is_left_by_break(each.body) || is_left_by_break(each.otherwise)));
    });
  }

  void replace_jumps(Statements& list, const Block* label, const Statement& ending) {
    for (Statement& statement : list) {
      method_.function.spend(1);
      if (statement.kind == Kind::jump && statement.block == label) statement = ending;
      replace_jumps(statement.body, label, ending);
      replace_jumps(statement.otherwise, label, ending);
    }
  }

  // A constant is returned where it is chosen, not after a labelled break from an endless loop.
  void return_from_loop(Statements& list) {
    if (list.size() < 3) return;
    const Statement& ending = list.back();
    const Statement& label = list[list.size() - 2];
    Statement& loop = list[list.size() - 3];
    if (ending.kind != Kind::give_back || !std::ranges::all_of(ending.values, &Node::is_constant) ||
        label.kind != Kind::label || loop.kind != Kind::loop || !loop.values.empty() ||
        is_left_by_break(loop.body))
      return;
    replace_jumps(list, label.block, ending);
    list.resize(list.size() - 2);
  }

  void visit(Statements& list) {
    return_from_loop(list);
    Statements out;
    std::vector<std::size_t> starts;  // of each of those, by the clock
    for (Statement& statement : list) {
      method_.function.spend(loops_.size() + 1);
      std::size_t start = ++clock_;
      if (statement.kind != Kind::label) {
        visit(statement);
      } else {
        const auto first_jump = pending_.find(statement.block);
        if (first_jump == pending_.end() || starts.empty() || first_jump->second < starts[0]) continue;
        const auto from = std::ranges::upper_bound(starts, first_jump->second) - starts.begin() - 1;
        statement.body.assign(std::move_iterator(out.begin() + from), std::move_iterator(out.end()));
        start = starts[from];
        out.resize(from);
        starts.resize(from);
        pending_.erase(first_jump);
        if (++blocks_ > most_labelled_blocks) throw GiveUp("its control flow is nested too deeply");
      }
      out.push_back(std::move(statement));
      starts.push_back(start);
    }
    list = std::move(out);
  }

  // They can all lie one within another, and the printer recurses.
  static constexpr unsigned most_labelled_blocks = 1000;

  MethodIr& method_;
  std::vector<OpenLoop> loops_;
  std::map<const Block*, std::size_t> pending_;  // when the first jump to each label was seen
  std::size_t clock_ = 0;
  unsigned blocks_ = 0;
};

}  // namespace

void replace_gotos(MethodIr& method, ir::Statements& body) {
  GotoRemoval(method).run(body);
}

}  // namespace rea::jvm
