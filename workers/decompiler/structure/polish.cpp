#include <algorithm>
#include <set>

#include "workers/decompiler/structure/flow.h"
#include "workers/decompiler/structure/statement.h"

namespace rea::decompiler {
namespace {

using Kind = Statement::Kind;

// Where control goes by running off the end of a list, by `break` and by `continue`.
struct Targets {
  const Block* end = nullptr;
  const Block* leave = nullptr;
  const Block* again = nullptr;
  bool end_returns = false;
};

bool is_bare_return(const Block* block) {
  return block != nullptr && block->exit == Exit::give_back && block->assignments.empty() &&
         block->values.empty();
}

bool never_ends(const Statements& list) {
  if (list.empty()) return false;
  const Statement& last = list.back();
  if (last.kind == Kind::conditional) return never_ends(last.body) && never_ends(last.otherwise);
  if (last.kind == Kind::attempt)
    return std::ranges::all_of(last.body, [](const Statement& arm) { return never_ends(arm.body); });
  return last.kind >= Kind::give_back && last.kind <= Kind::again;
}

// Up to a number past which it no longer matters.
std::size_t length_of(const Statements& list, std::size_t most = 64) {
  std::size_t length = 0;
  for (auto each = list.begin(); each != list.end() && length < most; ++each) {
    length += each->kind == Kind::label ? 0 : 1;
    for (const Statements* part : {&each->body, &each->otherwise})
      length += length < most ? length_of(*part, most - length) : 0;
  }
  return length;
}

bool continues(const Statements& list) {
  return std::ranges::any_of(list, [](const Statement& each) {
    return each.kind == Kind::again ||
           (each.kind != Kind::loop && (continues(each.body) || continues(each.otherwise)));
  });
}

bool is_only(const Statements& list, Kind kind) {
  return list.size() == 1 && list[0].kind == kind;
}

// The block whose code alone ends each round of the loop, after paths have joined.
Block* shared_latch(const Statement& loop) {
  const auto label = std::ranges::find(loop.body.rbegin(), loop.body.rend(), Kind::label, &Statement::kind);
  if (label == loop.body.rend() || label->block->exit != Exit::jump ||
      label->block->successors[0] != loop.block)
    return nullptr;
  const auto goes_round = [&](const Block* from) { return from->id >= loop.block->id; };
  const auto is_simple = [](const Assignment& each) {
    return each.target != nullptr || each.value->op == Op::store;
  };
  const bool is_step =
      label->block->assignments.size() <= 3 && std::ranges::all_of(label->block->assignments, is_simple);
  return is_step && std::ranges::count_if(loop.block->predecessors, goes_round) == 1 ? label->block : nullptr;
}

// Whether it is a loop whose first test leads there.
bool exits_to(const Statement& loop, const Block* target) {
  const auto leads = [&](const Statements& arm) {
    return is_only(arm, Kind::jump) && arm[0].block == target;
  };
  return loop.kind == Kind::loop && !loop.body.empty() && loop.body[0].kind == Kind::conditional &&
         (leads(loop.body[0].body) || leads(loop.body[0].otherwise));
}

void resolve_jumps(Statements& list, Targets targets);

void resolve_within(Statement& statement, Targets targets) {
  if (statement.kind == Kind::conditional) {
    resolve_jumps(statement.body, targets);
    resolve_jumps(statement.otherwise, targets);
  } else if (statement.kind == Kind::loop) {
    const Block* latch = shared_latch(statement);
    resolve_jumps(statement.body, {statement.block, targets.end, latch != nullptr ? latch : statement.block});
    if (latch == nullptr || !continues(statement.body)) return;
    const auto step = statement.body.end() - std::ssize(latch->assignments);
    statement.otherwise.assign(step, statement.body.end());
    statement.body.erase(step, statement.body.end());
  } else if (statement.kind == Kind::attempt) {
    for (Statement& arm : statement.body) resolve_jumps(arm.body, targets);
  } else if (statement.kind == Kind::dispatch) {
    Statements& arms = statement.body;
    for (std::size_t index = 0; index < arms.size(); ++index) {
      const bool is_last = index + 1 == arms.size();
      const Statement* next = is_last ? nullptr : &arms[index + 1].body.front();
      const Block* end = is_last ? targets.end : next->kind == Kind::label ? next->block : nullptr;
      resolve_jumps(arms[index].body, {end, targets.end, targets.again, is_last && targets.end_returns});
    }
    if (arms.back().cases.empty() && arms.back().body.empty()) arms.pop_back();
  }
}

void resolve_jumps(Statements& list, Targets targets) {
  Statements kept;
  for (std::size_t index = 0; index < list.size(); ++index) {
    Statement& statement = list[index];
    Targets here = targets;
    if (index + 1 < list.size()) {
      here.end = list[index + 1].kind == Kind::label ? list[index + 1].block : nullptr;
      here.end_returns = false;
    }
    if (statement.kind == Kind::jump) {
      if (statement.block == here.end) continue;
      if (statement.block == here.leave) {
        statement.kind = Kind::leave;
      } else if (statement.block == here.again) {
        statement.kind = Kind::again;
      } else if (is_bare_return(statement.block)) {
        statement.kind = Kind::give_back;
      }
    }
    if (statement.kind == Kind::give_back && statement.values.empty() && here.end_returns) continue;
    const bool breaks_after =
        index + 1 == list.size() && here.end == nullptr && exits_to(statement, here.leave);
    if (breaks_after) here.end = here.leave;
    resolve_within(statement, here);
    kept.push_back(std::move(statement));
    if (breaks_after) kept.push_back({.kind = Kind::leave});
  }
  list = std::move(kept);
}

class Polisher {
 public:
  Polisher(Function& function, const Variables& variables, const Statements& all)
      : function_(function), variables_(variables) {
    for_each_statement(all, [&](const Statement& statement) {
      if (statement.kind == Kind::jump) targets_.insert(statement.block);
    });
  }

  void polish(Statements& list) {
    Statements out;
    for (Statement& statement : list) {
      function_.spend(4);
      if (statement.kind == Kind::label && !targets_.contains(statement.block)) continue;
      polish(statement.body);
      if (statement.kind == Kind::conditional) {
        polish(statement.otherwise);
        add_conditional(std::move(statement), out);
      } else if (statement.kind == Kind::loop) {
        add_loop(std::move(statement), out);
      } else {
        add(std::move(statement), out);
      }
    }
    list = std::move(out);
  }

 private:
  void invert(Statement& conditional) {
    conditional.values = {negation(function_, conditional.values[0])};
    std::swap(conditional.body, conditional.otherwise);
  }

  // Joining makes an expression deeper, which only a small one may become.
  [[nodiscard]] bool is_small(const Node* value, int most) const {
    variables_.visit(value, [&](const Node*) { --most; });
    return most >= 0;
  }

  // A return that ends a long conditional reads better as an early one.
  [[nodiscard]] bool is_worth_returning_early(const Statement& conditional, const Statement& ending) const {
    const auto is_plain = [&](const Node* value) { return is_small(value, 2); };
    if (conditional.kind != Kind::conditional || ending.kind != Kind::give_back) return false;
    const std::size_t shorter = std::min(length_of(conditional.body), length_of(conditional.otherwise));
    return std::ranges::all_of(ending.values, is_plain) && shorter <= 4 &&
           length_of(conditional.body) + length_of(conditional.otherwise) >= shorter + 10;
  }

  // `if (c) return 1; return 0;` is `return c;`.
  void add(Statement statement, Statements& out) {
    const auto truth = [](const Statement& each) {
      const bool is_truth = each.kind == Kind::give_back && each.values.size() == 1 &&
                            each.values[0]->is_constant() && each.values[0]->constant <= 1;
      return is_truth ? static_cast<int>(each.values[0]->constant) : -1;
    };
    Statement* before = out.empty() ? nullptr : &out.back();
    if (before != nullptr && before->kind == Kind::conditional && before->otherwise.empty() &&
        before->body.size() == 1 && truth(statement) >= 0 && truth(before->body[0]) == 1 - truth(statement) &&
        statement.values[0]->width <= 32) {
      Node* condition = truth(statement) == 0 ? before->values[0] : negation(function_, before->values[0]);
      statement.values = {function_.make_unshared(Op::zext, statement.values[0]->width, {condition})};
      out.pop_back();
    } else if (before != nullptr && is_worth_returning_early(*before, statement)) {
      Statement conditional = std::move(*before);
      out.pop_back();
      for (Statements* arm : {&conditional.body, &conditional.otherwise}) {
        if (!never_ends(*arm)) add(statement, *arm);
      }
      return add_conditional(std::move(conditional), out);
    }
    out.push_back(std::move(statement));
  }

  // `if (c) x = a; else x = b;`
  bool add_choice(const Statement& conditional, Statements& out) {
    if (!is_only(conditional.body, Kind::assign) || !is_only(conditional.otherwise, Kind::assign))
      return false;
    const Assignment& left = conditional.body[0].assignment;
    const Assignment& right = conditional.otherwise[0].assignment;
    const auto is_copy = [&](const Assignment& each) {
      return each.target != nullptr && each.target != each.value && is_small(each.value, 10);
    };
    if (!is_copy(left) || !is_copy(right) || variables_.of(left.target) != variables_.of(right.target))
      return false;
    function_.origin = conditional.origin;
    Node* test = conditional.values[0];
    const unsigned width = left.value->width;
    Node* choice = function_.make_unshared(Op::select, width, {test, left.value, right.value});
    if (left.value->is_constant() && right.value->is_constant() &&
        left.value->constant + right.value->constant == 1 && (left.value->is(0) || right.value->is(0)))
      choice =
          function_.make_unshared(Op::zext, width, {left.value->is(1) ? test : negation(function_, test)});
    if (width == 1 && left.value->is_constant() != right.value->is_constant()) {
      const bool is_left_fixed = left.value->is_constant();
      const bool fixed = (is_left_fixed ? left : right).value->is(1);
      Node* first = fixed == is_left_fixed ? test : negation(function_, test);
      choice = function_.make_unshared(fixed ? Op::bit_or : Op::bit_and, 1,
                                       {first, (is_left_fixed ? right : left).value});
    }
    out.push_back({.assignment = {left.target, choice}});
    return true;
  }

  void add_conditional(Statement statement, Statements& out) {
    if (add_choice(statement, out)) return;
    const bool body_stops = never_ends(statement.body);
    const bool other_stops = never_ends(statement.otherwise);
    const bool is_other_shorter = length_of(statement.otherwise) < length_of(statement.body);
    const bool starts_chain =
        is_only(statement.body, Kind::conditional) && !is_only(statement.otherwise, Kind::conditional);
    if (statement.body.empty() ||
        (!statement.otherwise.empty() &&
         (other_stops ? !body_stops || is_other_shorter : !body_stops && starts_chain)))
      invert(statement);
    if (statement.otherwise.empty() && is_only(statement.body, Kind::conditional) &&
        statement.body[0].otherwise.empty() && is_small(statement.values[0], 24) &&
        is_small(statement.body[0].values[0], 24)) {
      Statement inner = std::move(statement.body[0]);
      function_.origin = inner.origin;
      statement.values = {function_.make_unshared(Op::bit_and, 1, {statement.values[0], inner.values[0]})};
      statement.body = std::move(inner.body);
    }
    Statements rest = never_ends(statement.body) ? std::exchange(statement.otherwise, {}) : Statements();
    out.push_back(std::move(statement));
    function_.spend(rest.size());
    for (Statement& each : rest) add(std::move(each), out);
  }

  static bool is_exit_test(const Statement& statement) {
    return statement.kind == Kind::conditional && statement.otherwise.empty() &&
           is_only(statement.body, Kind::leave);
  }

  // The variable, or the place in the frame, that a statement sets.
  [[nodiscard]] const Node* place_set(const Statement& statement) const {
    if (statement.kind != Kind::assign) return nullptr;
    const auto& [target, value] = statement.assignment;
    if (target != nullptr) return variables_.of(target);
    return value->op == Op::store && value->operand(0)->op == Op::local ? value->operand(0) : nullptr;
  }

  template <class Source>
  [[nodiscard]] bool uses(const Source& source, const Node* place) const {
    bool is_used = false;
    variables_.visit(source,
                     [&](const Node* node) { is_used |= node == place || variables_.of(node) == place; });
    return place != nullptr && is_used;
  }

  // Takes the assignment that starts the loop's variable from the statements before it.
  void take_setup(Statement& loop, Statements& before) {
    const Node* counter = place_set(loop.otherwise.back());
    for (auto each = before.rbegin();
         each != before.rend() && each->kind == Kind::assign && each - before.rbegin() < 4; ++each) {
      // A handler could see that it was put off.
      const bool can_wait = each->assignment.value->is_constant() && loop.block->region == nullptr;
      if (place_set(*each) == counter && (each == before.rbegin() || can_wait)) {
        loop.setup.push_back(std::move(*each));
        before.erase(std::next(each).base());
        return;
      }
      if (place_set(*each) == counter || uses(each->assignment, counter)) return;
    }
  }

  void add_loop(Statement loop, Statements& out) {
    Statements& body = loop.body;
    if (!body.empty() && is_exit_test(body.front())) {
      loop.values = {negation(function_, body.front().values[0])};
      loop.origin = body.front().origin;
      body.erase(body.begin());
    } else if (!body.empty() && is_exit_test(body.back()) && loop.otherwise.empty() && !continues(body)) {
      loop.values = {negation(function_, body.back().values[0])};
      loop.origin = body.back().origin;
      loop.tests_last = true;
      body.pop_back();
    }
    if (!loop.values.empty() && !loop.tests_last && loop.otherwise.empty() && !body.empty() &&
        !continues(body)) {
      const Node* counter = place_set(body.back());
      const Assignment& step = body.back().assignment;
      if (counter != nullptr && uses(step, counter) && uses(loop.values[0], counter) &&
          is_small(step.value, 8)) {
        loop.otherwise.push_back(std::move(body.back()));
        body.pop_back();
      }
    }
    if (!loop.otherwise.empty() && place_set(loop.otherwise.back()) != nullptr) take_setup(loop, out);
    out.push_back(std::move(loop));
  }

  Function& function_;
  const Variables& variables_;
  std::set<const Block*> targets_;
};

}  // namespace

void polish(Function& function, const Variables& variables, Statements& statements) {
  resolve_jumps(statements, {.end_returns = true});
  Polisher(function, variables, statements).polish(statements);
}

}  // namespace rea::decompiler
