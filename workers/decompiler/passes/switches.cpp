// A switch is compiled to a tree of comparisons, with tables at its leaves. This runs the tree for one value
// of each range that it can tell apart.

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "workers/decompiler/ir/evaluate.h"
#include "workers/decompiler/ir/graph.h"
#include "workers/decompiler/passes/passes.h"

namespace rea::decompiler {
namespace {

constexpr Bits longest_range_of_cases = 16;
constexpr std::size_t fewest_arms_without_table = 3;
constexpr std::size_t most_tests = 512;

// ext(x + offset), where either step may be missing.
struct Subject {
  Node* x = nullptr;
  Bits offset = 0;
  const Node* whole = nullptr;

  explicit Subject(Node* value) : x(value->is_extension() ? value->operand(0) : value), whole(value) {
    if (!x->is_by_constant(Op::add)) return;
    offset = x->operand(1)->constant;
    x = x->operand(0);
  }

  [[nodiscard]] Bits at(Bits value) const {
    const Bits sum = (value + offset) & mask_of(x->width);
    return whole->op == Op::sext ? as_signed(sum, x->width) & mask_of(whole->width) : sum;
  }
};

std::optional<Subject> subject_of(const Block* block) {
  if (block->exit == Exit::dispatch) return Subject(block->values[0]);
  if (block->exit != Exit::branch) return std::nullopt;
  const Node* test = block->values[0];
  if (test->op < Op::eq || test->op > Op::sle ||
      test->operand(0)->is_constant() == test->operand(1)->is_constant())
    return std::nullopt;
  return Subject(test->operand(test->operand(0)->is_constant() ? 1 : 0));
}

class Tree {
 public:
  Tree(Function& function, Block* root, Node* x) : function_(function), root_(root), x_(x) {
    for (std::vector<Block*> waiting{root}; !waiting.empty() && tests_.size() < most_tests;) {
      Block* block = waiting.back();
      waiting.pop_back();
      add_test(block);
      for (Block* next : block->successors) {
        const auto subject = subject_of(next);
        if (subject && subject->x == x && next->predecessors.size() == 1 && next->effects.empty() &&
            next != root)
          waiting.push_back(next);
      }
    }
  }

  bool merge() {
    if (!has_table_ && tests_.size() < fewest_arms_without_table) return false;
    std::map<std::int64_t, Edge> cases;
    std::optional<Edge> otherwise;
    for (auto point = points_.begin(); point != points_.end(); ++point) {
      const Bits last = std::next(point) != points_.end() ? *std::next(point) - 1 : mask_of(x_->width);
      const Edge edge = run(*point);
      if (last - *point < longest_range_of_cases) {
        for (Bits value = *point; value <= last; ++value) cases.emplace(as_signed(value, x_->width), edge);
      } else if (otherwise.value_or(edge) == edge) {
        otherwise = edge;
      } else {
        return false;
      }
    }
    if (!otherwise) otherwise = run(0);
    std::erase_if(cases, [&](const auto& each) { return each.second == *otherwise; });
    std::vector<Edge> edges{*otherwise};
    std::vector<Case> numbered;
    for (const auto& [value, edge] : cases) {
      const auto index = static_cast<std::uint32_t>(std::ranges::find(edges, edge) - edges.begin());
      if (index == edges.size()) edges.push_back(edge);
      numbered.push_back({value, index});
    }
    if (edges.size() < 2 ||
        (!has_table_ && (edges.size() <= fewest_arms_without_table || cases.size() > 2 * tests_.size())))
      return false;
    install(edges, std::move(numbered));
    return true;
  }

 private:
  // Out of the tree.
  struct Edge {
    Block* to = nullptr;
    std::vector<Node*> operands;  // of its phis

    bool operator==(const Edge&) const = default;
  };

  void add_test(Block* block) {
    const Subject subject = *subject_of(block);
    std::map<std::int64_t, Block*>& table = tests_[block];
    const auto add_point = [&](Bits value) { points_.insert((value - subject.offset) & mask_of(x_->width)); };
    const auto add_constant = [&](Bits value) {
      add_point(value);
      add_point(value + 1);
    };
    add_point(0);
    add_point(sign_bit(x_->width));
    for (const Case& each : block->cases) {
      add_constant(static_cast<Bits>(each.value));
      table[each.value] = block->successors[each.successor];
    }
    has_table_ |= block->exit == Exit::dispatch;
    if (const Node* test = block->values[0]; block->exit == Exit::branch)
      add_constant(test->operand(test->operand(0)->is_constant() ? 0 : 1)->constant);
  }

  [[nodiscard]] Block* next_for(Block* block, Bits x) const {
    const Subject subject = *subject_of(block);
    const Bits value = subject.at(x);
    if (block->exit == Exit::dispatch) {
      const auto& table = tests_.at(block);
      const auto found = table.find(static_cast<std::int64_t>(as_signed(value, subject.whole->width)));
      return found != table.end() ? found->second : block->successors[0];
    }
    const Node* test = block->values[0];
    const auto side = [&](std::size_t index) {
      return test->operand(index)->is_constant() ? test->operand(index)->constant : value;
    };
    return block->successors[evaluate({test->op, 1, subject.whole->width}, {side(0), side(1)}) == 1 ? 0 : 1];
  }

  Edge run(Bits x) {
    Block* from = root_;
    Edge edge{next_for(from, x)};
    while (edge.to != root_ && tests_.contains(edge.to)) {
      function_.spend(4);
      from = edge.to;
      edge.to = next_for(from, x);
    }
    for (const Node* phi : edge.to->phis) edge.operands.push_back(incoming(phi, from));
    return edge;
  }

  void install(const std::vector<Edge>& edges, std::vector<Case> cases) {
    Block* choice = function_.add_block(root_->start);
    Block* dropped = root_->successors[0];
    jump_only_to(root_, dropped);
    redirect(root_, dropped, choice);
    choice->exit = Exit::dispatch;
    choice->exit_origin = root_->exit_origin;
    choice->values = {x_};
    choice->cases = std::move(cases);
    for (const Edge& edge : edges) {
      Block* arm = function_.add_block(edge.to->start);
      arm->exit = Exit::jump;
      connect(choice, arm);
      connect(arm, edge.to);
      for (std::size_t index = 0; index < edge.operands.size(); ++index)
        edge.to->phis[index]->operands.push_back(edge.operands[index]);
    }
  }

  Function& function_;
  Block* root_;
  Node* x_;
  std::map<const Block*, std::map<std::int64_t, Block*>> tests_;  // each with its table, if it has one
  std::set<Bits> points_{0};                                      // where a range starts
  bool has_table_ = false;
};

}  // namespace

bool recover_switches(Function& function) {
  bool has_changed = false;
  for (Block* block : std::vector(function.blocks)) {
    // The tests of a tree that was merged are cut off, each from the one before.
    if (block->id != 0 && block->predecessors.empty()) {
      for (Block* next : std::exchange(block->successors, {})) forget_predecessor(next, block);
      block->exit = Exit::stop;
    }
    const auto subject = subject_of(block);
    if (subject && subject->x->width >= 8 && subject->x->width <= 64)
      has_changed |= Tree(function, block, subject->x).merge();
  }
  return has_changed;
}

}  // namespace rea::decompiler
