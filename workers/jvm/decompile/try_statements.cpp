// A handler table says only what catches each instruction's exceptions. A try statement needs a region with
// one way in. Regions are made from the outside in, each as large as it can be. Code that cannot throw may
// lie on either side, and a handler whose code is not one region gets a statement for each piece.

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>
#include <span>

#include "workers/decompiler/ir/graph.h"
#include "workers/jvm/decompile/clauses.h"
#include "workers/jvm/decompile/finally.h"
#include "workers/jvm/decompile/passes.h"

namespace rea::jvm {
namespace {

class TryRecovery {
  using Kind = Operation::Kind;
  using Region = std::set<Block*>;

 public:
  explicit TryRecovery(MethodIr& method) : method_(method), function_(method.function) {
    for (const Clause& clause : method.clauses) landings_.insert(clause.landing);
  }

  void run() {
    if (landings_.empty()) return method_.protections.clear();
    if (method_.is_dalvik() && merge_equal_clauses(method_)) survey();
    join_straight_code();
    for (int round = 0; round < 3 && build_expressions(method_); ++round) {
    }
    survey();
    if (method_.is_dalvik()) restore_hidden_clauses();
    for (;; survey()) {
      const auto first = std::ranges::find_if(function_.blocks, [&](const Block* block) {
        return of(block).can_throw && !of(block).clauses.empty();
      });
      if (first == function_.blocks.end()) break;
      add_statement(*first);
    }
    method_.protections.clear();
  }

 private:
  Protection& of(const Block* block) { return method_.protections[block]; }

  [[nodiscard]] const Operation* last_operation(const Block* block) const {
    return block->assignments.empty() ? nullptr : method_.operation(block->assignments.back().value);
  }

  [[nodiscard]] const Node* monitor_of(const Block* block, Kind kind) const {
    const Operation* last = last_operation(block);
    return last != nullptr && last->kind == kind ? last->monitor : nullptr;
  }

  void join_straight_code() {
    for (Block* block : function_.blocks | std::views::drop(1)) {
      while (block->exit == Exit::jump && !landings_.contains(block)) {
        const Block* next = block->successors[0];
        const Operation* last = last_operation(block);
        if (next == block || next->predecessors.size() != 1 || of(next).clauses != of(block).clauses ||
            (last != nullptr && last->monitor != nullptr))
          break;
        of(block).can_throw |= std::exchange(of(next), {}).can_throw;
        method_.absorb_successor(block);
      }
      // A dexer covers only what can throw, and whatever happens to lie between.
      if (method_.is_dalvik() && !of(block).can_throw) of(block).clauses.clear();
    }
  }

  // Orders the blocks and finds their dominators, with the edges that exceptions take.
  void survey() {
    function_.spend(function_.blocks.size() * 32);
    const auto raised = [&](const Block* block) {
      return of(block).can_throw ? std::span<const Clause* const>(of(block).clauses)
                                 : std::span<const Clause* const>();
    };
    for (Block* block : function_.blocks) {
      function_.spend(of(block).clauses.size() * 8);
      for (const Clause* clause : raised(block)) ir::connect(block, clause->landing);
    }
    ir::order_blocks(function_);
    dominators_.emplace(function_);
    raisers_.clear();
    for (Block* block : function_.blocks) {
      block->successors.resize(block->successors.size() - raised(block).size());
      if (landings_.contains(block)) raisers_[block] = std::exchange(block->predecessors, {});
    }
    for (const Block* block : function_.blocks) {
      if (of(block).can_throw) continue;
      std::erase_if(of(block).clauses, [&](const Clause* clause) {
        return !raisers_.contains(clause->landing) || dominators_->dominates(clause->landing, block);
      });
    }
  }

  const std::vector<Block*>& sources_of(const Block* block) {
    return landings_.contains(block) ? raisers_[block] : block->predecessors;
  }

  // A dexer drops the clauses that an inner one hides. They are those of that clause's own handler.
  void restore_hidden_clauses() {
    for (const Block* landing : function_.blocks | std::views::reverse) {
      if (!landings_.contains(landing)) continue;
      function_.spend(function_.blocks.size());
      const Block* last = nullptr;
      for (const Block* block : function_.blocks | std::views::drop(landing->id)) {
        if (of(block).can_throw && dominators_->dominates(landing, block) &&
            (last == nullptr ||
             (block->exit == Exit::stop && of(block).clauses.size() <= of(last).clauses.size())))
          last = block;
      }
      const Clauses outer = last != nullptr ? of(last).clauses : Clauses();
      for (const Block* block : raisers_[landing]) {
        function_.spend(8 * of(block).clauses.size() * outer.size());
        add_hidden_clauses(of(block).clauses, landing, outer);
      }
    }
    survey();
  }

  bool is_protected(const Block* block) {
    const Clauses& own = of(block).clauses;
    return block->region == outer_ && own.size() >= group_.size() &&
           std::equal(group_.rbegin(), group_.rend(), own.rbegin());
  }

  [[nodiscard]] bool is_catch(const Clause* clause) const {
    return !clause->types.empty() || catches_for_all_.contains(clause);
  }

  // The outermost clause of `first`, and those before it that protect the same code.
  void choose_group(const Block* first) {
    const Clauses& own = of(first).clauses;
    outer_ = first->region;
    group_ = {own.back()};
    auto size = std::ssize(own);
    for (const Block* block : function_.blocks) {
      if (is_protected(block))
        size = std::min(
            size,
            std::ranges::mismatch(own | std::views::reverse, of(block).clauses | std::views::reverse).in1 -
                own.rbegin());
    }
    while (std::ssize(group_) < size && is_catch(group_[0]) &&
           !own[own.size() - group_.size() - 1]->types.empty())
      group_.insert(group_.begin(), own[own.size() - group_.size() - 1]);
  }

  bool may_be_inside(const Block* block) {
    return block->region == outer_ && block->exit != Exit::attempt && block->id != 0 &&
           (!of(block).can_throw || is_protected(block)) &&
           std::ranges::find(group_, block, &Clause::landing) == group_.end();
  }

  // D8 leaves the unlocking outside what is protected.
  bool is_own_unlock(const Block* block, const Node* monitor) {
    if (monitor == nullptr || block->region != outer_ || monitor_of(block, Kind::unlock) != monitor)
      return false;
    const auto can_throw = [&](const Assignment& each) { return method_.has_effect_within(each.value); };
    return of(block).clauses == group_ ||
           (of(block).clauses.empty() &&
            std::none_of(block->assignments.begin(), block->assignments.end() - 1, can_throw));
  }

  // The protected blocks that can be reached through `entry` alone, and all on the way to them.
  Region grow(Block* entry, const Node* monitor = nullptr) {
    std::vector<bool> is_open(function_.blocks.size());
    for (const Block* block : function_.blocks)
      is_open[block->id] =
          dominators_->dominates(entry, block) && (may_be_inside(block) || is_own_unlock(block, monitor));
    if (!is_open[entry->id] || landings_.contains(entry)) return {};
    const auto is_outside = [&](const Block* from) {
      return !is_open[from->id] || is_own_unlock(from, monitor);
    };
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      function_.spend(function_.blocks.size() * 8);
      for (const Block* block : function_.blocks) {
        if (block == entry || !is_open[block->id] || std::ranges::none_of(sources_of(block), is_outside))
          continue;
        is_open[block->id] = false;
        has_changed = true;
      }
    }
    Region region{entry};
    std::vector<Block*> waiting;
    for (Block* block : function_.blocks) {
      if (is_open[block->id] && (is_protected(block) || is_own_unlock(block, monitor)))
        waiting.push_back(block);
    }
    while (!waiting.empty()) {
      Block* block = waiting.back();
      waiting.pop_back();
      if (region.insert(block).second) std::ranges::copy(sources_of(block), std::back_inserter(waiting));
    }
    return region;
  }

  // Where control can go from a block of the region, other than to the group's handlers.
  std::vector<Block*> targets_of(const Block* block) {
    std::vector<Block*> targets = block->successors;
    const Clauses& own = of(block).clauses;
    for (std::size_t index = 0; of(block).can_throw && index + group_.size() < own.size(); ++index)
      targets.push_back(own[index]->landing);
    return targets;
  }

  void enclose(const Region& region, Block* attempt, Attempt kind) {
    attempt->exit = Exit::attempt;
    method_.attempts[attempt] = kind;
    for (Block* block : region) {
      Clauses& own = of(block).clauses;
      own.resize(is_protected(block) ? own.size() - group_.size() : 0);
      block->region = attempt;
    }
  }

  // What the group's handler unlocks, if that is all that it does before it throws again.
  const Node* monitor_released() {
    if (group_.size() > 1 || !group_[0]->types.empty()) return nullptr;
    std::set<const Node*> exception{group_[0]->landing->assignments[0].target};
    const Node* monitor = nullptr;
    Position at = past_jumps(function_, {group_[0]->landing, 1});
    for (int steps = 0; steps < 8 && !at.is_at_exit();
         ++steps, at = past_jumps(function_, {at.block, at.index + 1})) {
      const auto [target, value] = at.assignment();
      if (exception.contains(value)) {
        exception.insert(target);
      } else if (monitor != nullptr || !method_.is(value, Kind::unlock)) {
        return nullptr;
      } else {
        monitor = method_.operation(value)->monitor;
      }
    }
    return at.is_at_exit() && at.block->exit == Exit::stop && exception.contains(at.block->values[0])
               ? monitor
               : nullptr;
  }

  bool add_synchronized(Block* first) {
    const Node* monitor = monitor_released();
    Block* lock = monitor != nullptr ? dominators_->parent(first) : nullptr;
    while (lock != nullptr && monitor_of(lock, Kind::lock) != monitor) lock = dominators_->parent(lock);
    if (lock == nullptr || lock->region != outer_ || lock->exit != Exit::jump) return false;
    Block* entry = lock->successors[0];
    const Region region = grow(entry, monitor);
    const auto is_inside = [&](Block* block) { return region.contains(block); };
    const auto is_sound = [&](Block* block) {
      return is_own_unlock(block, monitor)
                 ? std::ranges::none_of(block->successors, is_inside)
                 : block->exit != Exit::give_back && std::ranges::all_of(targets_of(block), is_inside);
    };
    if (!is_inside(first) || !std::ranges::all_of(region, is_sound) ||
        std::ranges::count_if(entry->predecessors, is_inside) + 1 != std::ssize(entry->predecessors))
      return false;
    for (Block* block : region) {
      if (is_own_unlock(block, monitor)) block->assignments.pop_back();
    }
    lock->values = lock->assignments.back().value->operands;
    lock->assignments.pop_back();
    enclose(region, lock, Attempt::synchronized);
    return true;
  }

  Block* split(Block* block, std::size_t index) {
    Block* rest = method_.split(block, index);
    of(rest) = of(block);
    for (Block* part : {block, rest}) {
      const auto can_throw = [&](const Node* value) { return method_.has_effect_within(value); };
      of(part).can_throw &= part->exit == Exit::stop || std::ranges::any_of(part->values, can_throw) ||
                            std::ranges::any_of(part->assignments, can_throw, &Assignment::value);
    }
    for (const Clause* clause : of(rest).clauses) {
      if (of(rest).can_throw) raisers_[clause->landing].push_back(rest);
      if (!of(block).can_throw) std::erase(raisers_[clause->landing], block);
    }
    return rest;
  }

  // Takes in a block that comes before a copy of the `finally`, or as much of it as cannot throw.
  bool extend(Region& region, Block* block) {
    if (block->region != outer_ || block->exit == Exit::attempt ||
        !std::ranges::all_of(sources_of(block), [&](Block* from) { return region.contains(from); }))
      return false;
    if (!block->assignments.empty() && !landings_.contains(block)) {
      if (method_.has_effect_within(block->assignments[0].value)) return false;
      if (block->assignments.size() > 1 || block->exit != Exit::jump) split(block, 1);
    }
    if (of(block).can_throw || block->exit == Exit::give_back) return false;
    region.insert(block);
    return true;
  }

  // Cuts the copy out of each way from the region, if each has one.
  bool remove_finally_copies(Region& region) {
    method_.count_mentions();
    Region wider = region;
    std::map<Block*, FinallyCopy> copies;
    std::vector<Block*> unmatched;
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      unmatched.clear();
      for (Block* block : in_order(wider)) {
        if (block->exit == Exit::give_back) return false;
        for (Block* next : targets_of(block)) {
          if (wider.contains(next) || copies.contains(next)) continue;
          if (const auto copy = match_finally(method_, *group_[0], next, outer_);
              copy && !landings_.contains(next)) {
            copies[next] = *copy;
          } else {
            unmatched.push_back(next);
          }
        }
      }
      for (Block* block : unmatched) has_grown |= !wider.contains(block) && extend(wider, block);
      if (has_grown) copies.clear();
    }
    if (!unmatched.empty() || copies.empty()) return false;
    region = std::move(wider);
    copies.begin()->second.rethrow->values.clear();
    // From the end of each block, so that a split moves no position that is yet to come.
    std::map<Position, Block*, std::greater<>> ends;
    for (const auto& [start, copy] : copies) ends[copy.end];
    for (auto& [end, block] : ends) block = end.index == 0 ? end.block : split(end.block, end.index);
    for (Block* block : in_order(region)) {
      for (Block* next : std::vector(block->successors)) {
        if (!copies.contains(next)) continue;
        Block* edge = ir::split_edge(function_, block, next);
        edge->region = outer_;
        ir::redirect(edge, next, ends.at(copies.at(next).end));
      }
    }
    return true;
  }

  std::vector<Block*> in_order(const Region& region) {
    function_.spend(region.size() * 16);
    std::vector<Block*> blocks(region.begin(), region.end());
    std::ranges::sort(blocks, {}, &Block::id);
    return blocks;
  }

  void add_statement(Block* first) {
    choose_group(first);
    if (add_synchronized(first)) return;
    Block* entry = first;
    for (Block* block : function_.blocks) {
      if (is_protected(block)) entry = dominators_->common(entry, block);
    }
    // The statement may begin with a test that cannot throw.
    if (!may_be_inside(entry) && entry->region == outer_ && !entry->assignments.empty() &&
        (entry->exit == Exit::branch || entry->exit == Exit::dispatch) &&
        !method_.has_effect_within(entry->values[0])) {
      split(entry, entry->assignments.size());
      return;
    }
    Region region = grow(entry);
    if (!region.contains(first)) region = grow(entry = first);
    if (region.empty()) throw GiveUp("its handlers cannot be nested");
    const bool is_whole = std::ranges::all_of(raisers_[group_[0]->landing],
                                              [&](Block* block) { return region.contains(block); });
    const bool is_looped_from_outside = std::ranges::any_of(entry->predecessors, [&](Block* from) {
      return !region.contains(from) && dominators_->dominates(entry, from);
    });
    const bool is_finally = !is_catch(group_[0]) && is_whole && remove_finally_copies(region);
    // It may then share a statement with the clauses before it.
    if (!is_finally && !is_catch(group_[0])) {
      catches_for_all_.insert(group_[0]);
      return;
    }
    Block* attempt = function_.add_block(entry->start);
    attempt->region = outer_;
    attempt->exit_origin = entry->start;
    for (Block* from : std::vector(entry->predecessors)) {
      if (!region.contains(from) || (is_looped_from_outside && !is_finally))
        ir::redirect(from, entry, attempt);
    }
    ir::connect(attempt, entry);
    for (const Clause* clause : group_) {
      Block* landing = function_.add_block(clause->landing->start);
      landing->region = outer_;
      landing->assignments = clause->landing->assignments;
      landing->exit = Exit::jump;
      ir::connect(attempt, landing);
      ir::connect(landing, clause->landing->successors[0]);
    }
    enclose(region, attempt, is_finally ? Attempt::finally : Attempt::catches);
  }

  MethodIr& method_;
  ir::Function& function_;
  std::set<const Block*> landings_;
  std::set<const Clause*> catches_for_all_;  // that have turned out to be no `finally`
  std::map<const Block*, std::vector<Block*>> raisers_;
  std::optional<ir::Dominators> dominators_;
  Block* outer_ = nullptr;  // the region in which the next statement lies
  Clauses group_;           // its clauses
};

}  // namespace

void recover_try_statements(MethodIr& method) {
  TryRecovery(method).run();
}

}  // namespace rea::jvm
