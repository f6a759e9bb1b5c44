// After Ramsey, "Beyond Relooper": a block with one way in is written where that edge is, and any other after
// the code of its dominator.

#include <algorithm>
#include <map>
#include <ranges>

#include "workers/decompiler/ir/graph.h"
#include "workers/decompiler/structure/flow.h"
#include "workers/decompiler/structure/statement.h"

namespace rea::decompiler {
namespace {

// This and the passes after it recurse.
constexpr int deepest_nesting = 1000;

bool is_within(const Block* block, const Block* region) {
  const Block* around = block->region;
  while (around != nullptr && around != region) around = around->region;
  return around == region;
}

class Nesting {
  using Kind = Statement::Kind;

 public:
  explicit Nesting(Function& function)
      : function_(function),
        dominators_(function),
        loops_(function, dominators_),
        places_(function.blocks.size()) {
    find_leaks();
    for (Block* block : function.blocks) {
      if (loops_.is_header(block)) choose_exit(block);
    }
    for (Block* block : function.blocks | std::views::drop(1)) {
      Block* region = outermost_region_left(block);
      places_[block->id].is_chosen_exit |= region != nullptr;
      if (!is_join(block) && !places_[block->id].is_chosen_exit) continue;
      Block* loop = outermost_loop_left(block);
      if (loop != nullptr && (region == nullptr || loop->id <= region->id)) {
        places_[loop->id].after_loop.push_back(block);
      } else {
        places_[(region != nullptr ? region : dominators_.parent(block))->id].after.push_back(block);
      }
    }
  }

  Statements run() {
    Statements statements;
    write(function_.blocks.front(), statements, 0);
    return statements;
  }

 private:
  struct Place {
    std::vector<Block*> after;         // joins that it dominates
    std::vector<Block*> after_loop;    // where its loop leads
    std::vector<Block*> exits;         // the blocks just outside its loop
    std::uint32_t highest_leak = ~0U;  // the first block that dominates a place where its own code goes on
    std::uint32_t size = 0;            // of the code that it dominates
    bool is_chosen_exit = false;
  };

  [[nodiscard]] bool is_join(const Block* block) const {
    return std::ranges::count_if(block->predecessors,
                                 [&](const Block* from) { return !dominators_.dominates(block, from); }) > 1;
  }

  [[nodiscard]] Block* outermost_loop_left(const Block* block) const {
    Block* left = nullptr;
    for (Block* loop = loops_.around(dominators_.parent(block));
         loop != nullptr && !loops_.holds(loop, block) && is_within(loop, block->region);
         loop = loops_.outer(loop))
      left = loop;
    return left;
  }

  // What a region does not protect must be written after it.
  [[nodiscard]] Block* outermost_region_left(const Block* block) const {
    Block* above = dominators_.parent(block);
    Block* left = nullptr;
    for (Block* region = above->exit == Exit::attempt && above->successors[0] == block ? above
                                                                                       : above->region;
         region != nullptr && !is_within(block, region); region = region->region)
      left = region;
    return left;
  }

  void find_leaks() {
    for (Block* block : function_.blocks | std::views::reverse) {
      Place& place = places_[block->id];
      place.size += static_cast<std::uint32_t>(block->assignments.size() + 1);
      for (Block* next : block->successors) {
        const Block* above = dominators_.dominates(next, block) ? next : dominators_.parent(next);
        if (!is_short_ending(next)) place.highest_leak = std::min(place.highest_leak, above->id);
        Block* left = nullptr;
        for (Block* loop = loops_.around(block); loop != nullptr && !loops_.holds(loop, next);
             loop = loops_.outer(loop))
          left = loop;
        if (left != nullptr && block->exit != Exit::attempt) places_[left->id].exits.push_back(next);
      }
      if (const Block* parent = dominators_.parent(block)) {
        places_[parent->id].size += place.size;
        places_[parent->id].highest_leak = std::min(places_[parent->id].highest_leak, place.highest_leak);
      }
    }
  }

  // One exit can be written after the loop, as long as the others need no `break` of their own.
  void choose_exit(Block* header) {
    std::vector<Block*> exits = places_[header->id].exits;
    std::ranges::sort(exits, {}, &Block::id);
    exits.erase(std::unique(exits.begin(), exits.end()), exits.end());
    const auto goes_on = [&](const Block* exit) {
      return is_join(exit) || exit->id <= header->id ? !is_short_ending(exit)
                                                     : places_[exit->id].highest_leak < exit->id;
    };
    if (std::ranges::count_if(exits, goes_on) > 1 || exits.empty()) return;
    const auto merit = [&](const Block* exit) {
      const auto is_latch = [&](const Block* from) {
        return has_edge(from, header) && loops_.holds(header, from);
      };
      return std::tuple(goes_on(exit), has_edge(header, exit) && header->assignments.empty(),
                        std::ranges::any_of(exit->predecessors, is_latch), places_[exit->id].size);
    };
    Block* chosen = std::ranges::max(exits, {}, merit);
    if (chosen->id > header->id && outermost_loop_left(chosen) == header)
      places_[chosen->id].is_chosen_exit = true;
  }

  [[nodiscard]] bool is_written_in_place(const Block* from, const Block* to) const {
    return to->id > from->id && !is_join(to) && !places_[to->id].is_chosen_exit;
  }

  void write_edge(Block* from, Block* to, Statements& out, int depth) {
    if (is_written_in_place(from, to)) return write(to, out, depth);
    out.push_back({.kind = Kind::jump, .origin = from->exit_origin, .block = to, .from = from});
  }

  void write(Block* block, Statements& out, int depth) {
    if (++depth > deepest_nesting) throw GiveUp("its control flow is nested too deeply");
    function_.spend(8);
    if (loops_.is_header(block) || is_join(block) || places_[block->id].is_chosen_exit)
      out.push_back({.kind = Kind::label, .block = block});
    if (!loops_.is_header(block)) return write_code(block, out, depth);
    write_code(block, out.emplace_back(Statement{.kind = Kind::loop, .block = block}).body, depth);
    for (Block* next : places_[block->id].after_loop) write(next, out, depth);
  }

  void write_code(Block* block, Statements& out, int depth) {
    for (const Assignment& assignment : block->assignments) out.push_back({.assignment = assignment});
    if (block->exit == Exit::jump) {
      write_edge(block, block->successors[0], out, depth);
    } else {
      write_exit(block, out.emplace_back(Statement{.origin = block->exit_origin, .values = block->values}),
                 depth);
    }
    for (Block* next : places_[block->id].after) write(next, out, depth);
  }

  void write_exit(Block* block, Statement& statement, int depth) {
    if (block->exit == Exit::branch) {
      statement.kind = Kind::conditional;
      write_edge(block, block->successors[0], statement.body, depth);
      write_edge(block, block->successors[1], statement.otherwise, depth);
    } else if (block->exit == Exit::dispatch) {
      statement.kind = Kind::dispatch;
      write_arms(block, statement.body, depth);
    } else if (block->exit == Exit::attempt) {
      statement.kind = Kind::attempt;
      statement.block = block;
      for (Block* next : block->successors)
        write_edge(block, next, statement.body.emplace_back(Statement{.kind = Kind::arm}).body, depth);
    } else {
      statement.kind = block->exit == Exit::give_back ? Kind::give_back : Kind::stop;
    }
  }

  // For each arm that another falls into, that other.
  std::map<const Block*, Block*> take_fallthroughs(Block* block) {
    std::map<const Block*, Block*> next_arm;
    std::vector<Block*>& joins = places_[block->id].after;
    const auto is_arm = [&](const Block* arm) {
      return is_written_in_place(block, arm) ||
             std::ranges::any_of(next_arm, [&](const auto& pair) { return pair.second == arm; });
    };
    for (Block* join : std::vector(joins)) {
      const bool is_last = join == joins.back() && join == block->successors[0];
      const auto source = std::ranges::find_if(block->successors, [&](const Block* arm) {
        return arm != join && !next_arm.contains(arm) &&
               std::ranges::all_of(join->predecessors, [&](const Block* from) {
                 return from == block || dominators_.dominates(arm, from) ||
                        dominators_.dominates(join, from);
               });
      });
      if (is_last || !has_edge(block, join) || source == block->successors.end() || !is_arm(*source))
        continue;
      next_arm[*source] = join;
      std::erase(joins, join);
    }
    return next_arm;
  }

  void write_arms(Block* block, Statements& out, int depth) {
    std::vector<std::vector<std::int64_t>> values(block->successors.size());
    for (const Case& each : block->cases) {
      if (each.successor != 0) values[each.successor].push_back(each.value);
    }
    std::map<const Block*, std::size_t> index_of;
    std::vector<Block*> order = block->successors;
    for (std::size_t index = 0; index < order.size(); ++index) index_of[order[index]] = index;
    std::ranges::stable_sort(order, {}, [&](const Block* arm) {
      return values[index_of[arm]].empty() ? INT64_MAX : values[index_of[arm]].front();
    });
    const std::map<const Block*, Block*> next_arm = take_fallthroughs(block);
    for (const auto& [source, join] : next_arm) std::erase(order, join);
    for (Block* arm : order) {
      const auto add_arm = [&]() -> Statements& {
        return out.emplace_back(Statement{.kind = Kind::arm, .cases = values[index_of[arm]]}).body;
      };
      write_edge(block, arm, add_arm(), depth);
      while (next_arm.contains(arm)) {
        arm = next_arm.at(arm);
        write(arm, add_arm(), depth);
      }
    }
  }

  Function& function_;
  Dominators dominators_;
  Loops loops_;
  std::vector<Place> places_;
};

}  // namespace

Statements nest_blocks(Function& function) {
  return Nesting(function).run();
}

}  // namespace rea::decompiler
