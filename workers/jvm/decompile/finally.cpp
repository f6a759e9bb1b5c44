#include "workers/jvm/decompile/finally.h"

#include <algorithm>

namespace rea::jvm {
namespace {

// Walks the handler and the copy in step.
class FinallyMatcher {
 public:
  FinallyMatcher(MethodIr& method, const Clause& clause, const Block* region)
      : method_(method),
        clause_(clause),
        region_(region),
        exception_(clause.landing->assignments[0].target) {}

  std::optional<FinallyCopy> run(Block* start) {
    if (method_.variable(exception_).reads != 1 || method_.variable(exception_).writes != 1)
      return std::nullopt;
    for (waiting_.push_back({{clause_.landing, 1}, {start, 0}}); !waiting_.empty();) {
      const Position own = past_jumps(method_.function, waiting_.back().first);
      const Position copy = past_jumps(method_.function, waiting_.back().second);
      waiting_.pop_back();
      const auto [known, is_new] = paired_.try_emplace(own, copy);
      if (is_new ? own == copy || !step(own, copy) : known->second != copy) return std::nullopt;
    }
    // A variable that differs between the two must mean nothing outside them.
    for (const auto& [variable, mentions] : mentions_) {
      if (mentions != method_.variable(variable).reads + method_.variable(variable).writes)
        return std::nullopt;
    }
    return paired_.size() > 1 ? found_ : std::nullopt;
  }

 private:
  bool step(Position own, Position copy) {
    method_.function.spend(32);
    const Block* block = own.block;
    if (block->region != region_) return false;
    if (own.is_at_exit() && block->exit == Exit::stop && block->values.size() == 1 &&
        block->values[0] == exception_) {
      found_ = {copy, own.block};
      return true;
    }
    if (own.is_at_exit() != copy.is_at_exit()) return false;
    if (!own.is_at_exit()) {
      waiting_.push_back({{own.block, own.index + 1}, {copy.block, copy.index + 1}});
      return match(own.assignment().value, copy.assignment().value) &&
             match_targets(own.assignment().target, copy.assignment().target) &&
             (!method_.has_effect_within(own.assignment().value) || match_handlers(block, copy.block));
    }
    const auto is_same_case = [](const ir::Case& a, const ir::Case& b) {
      return a.value == b.value && a.successor == b.successor;
    };
    if (block->exit != copy.block->exit || block->exit == Exit::give_back || block->exit == Exit::attempt ||
        block->values.size() != 1 || copy.block->values.size() != 1 ||
        block->successors.size() != copy.block->successors.size() ||
        !std::ranges::equal(block->cases, copy.block->cases, is_same_case))
      return false;
    for (std::size_t index = 0; index < block->successors.size(); ++index)
      waiting_.push_back({{block->successors[index], 0}, {copy.block->successors[index], 0}});
    const bool can_throw = block->exit == Exit::stop || method_.has_effect_within(block->values[0]);
    return match(block->values[0], copy.block->values[0]) &&
           (!can_throw || match_handlers(block, copy.block));
  }

  bool match_handlers(const Block* own, const Block* copy) {
    const auto& ours = method_.protections[own].clauses;
    const auto& theirs = method_.protections[copy].clauses;
    return copy->region == region_ && std::ranges::equal(ours, theirs, [&](const Clause* a, const Clause* b) {
             waiting_.push_back({{a->landing, 0}, {b->landing, 0}});
             return a->types == b->types;
           });
  }

  bool match_targets(Node* own, Node* copy) {
    if (own == nullptr || copy == nullptr) return own == copy;
    if (own != copy && !twins_.contains(own) && !mentions_.contains(copy)) twins_[own] = copy;
    return match(own, copy);
  }

  static bool is_same_constant(const Constant* a, const Constant* b) {
    if (a == nullptr || b == nullptr) return a == b;
    return a->kind == b->kind && a->handle == b->handle && a->bootstrap == b->bootstrap &&
           a->text == b->text && a->member == b->member;
  }

  bool match(const Node* own, const Node* copy) {
    method_.function.spend(4);
    if (own->op != copy->op) return false;
    if (const auto twin = twins_.find(own); twin != twins_.end()) {
      ++mentions_[own];
      ++mentions_[copy];
      return twin->second == copy;
    }
    const Operation* a = method_.operation(own);
    const Operation* b = method_.operation(copy);
    const bool is_same = a == nullptr ? own->constant == copy->constant
                                      : a->kind == b->kind && a->type == b->type && a->wanted == b->wanted &&
                                            a->symbol == b->symbol && a->number == b->number &&
                                            is_same_constant(a->constant, b->constant);
    return is_same && std::ranges::equal(own->operands, copy->operands,
                                         [&](const Node* x, const Node* y) { return match(x, y); });
  }

  MethodIr& method_;
  const Clause& clause_;
  const Block* region_;
  const Node* exception_;
  std::vector<std::pair<Position, Position>> waiting_;
  std::map<Position, Position> paired_;
  std::map<const Node*, const Node*> twins_;
  std::map<const Node*, std::uint32_t> mentions_;
  std::optional<FinallyCopy> found_;
};

}  // namespace

Position past_jumps(ir::Function& function, Position position) {
  // An empty loop would never end.
  for (std::size_t left = function.blocks.size(); left > 0; --left) {
    if (!position.is_at_exit() || position.block->exit != Exit::jump) break;
    function.spend(1);
    position = {position.block->successors[0], 0};
  }
  return position;
}

std::optional<FinallyCopy> match_finally(MethodIr& method, const Clause& clause, Block* start,
                                         const Block* region) {
  return FinallyMatcher(method, clause, region).run(start);
}

}  // namespace rea::jvm
