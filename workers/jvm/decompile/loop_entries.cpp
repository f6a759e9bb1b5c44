// A Kotlin coroutine resumes in the middle of its loops, but a loop of Java has one way in. Each other way
// gets a copy of the code that it runs before it comes round to the start.

#include <algorithm>
#include <ranges>
#include <set>

#include "workers/decompiler/ir/graph.h"
#include "workers/jvm/decompile/passes.h"

namespace rea::jvm {
namespace {

// Copies can double with each loop around another.
constexpr std::size_t most_growth = 8;

using Marks = std::vector<bool>;  // by block

// The blocks that `links` lead to from the header, through those after it.
Marks reached_from(const ir::Function& function, const Block* header, std::vector<Block*> Block::* links) {
  Marks is_reached(function.blocks.size());
  for (std::vector<const Block*> waiting{header}; !waiting.empty();) {
    const Block* block = waiting.back();
    waiting.pop_back();
    for (const Block* next : block->*links) {
      if (next->id <= header->id || is_reached[next->id]) continue;
      is_reached[next->id] = true;
      waiting.push_back(next);
    }
  }
  return is_reached;
}

void copy_side_entries(MethodIr& method, const ir::Dominators& dominators, const Block* header) {
  ir::Function& function = method.function;
  const Marks follows = reached_from(function, header, &Block::successors);
  const Marks returns = reached_from(function, header, &Block::predecessors);
  const auto is_in_loop = [&](const Block* block) {
    return block == header || (follows[block->id] && returns[block->id]);
  };
  const std::vector<Block*> blocks = function.blocks;
  std::map<const Block*, Block*> copies;
  std::set<const Block*> handlers;
  for (const Block* block : blocks | std::views::drop(header->id + 1)) {
    // A try statement is copied whole.
    const Block* above = dominators.parent(block);
    const bool is_handler =
        handlers.contains(above) || (above->exit == Exit::attempt && copies.contains(above) &&
                                     block != above->successors[0] && ir::has_edge(above, block));
    if (is_handler) handlers.insert(block);
    if (!is_handler && !copies.contains(block->region) &&
        (!is_in_loop(block) || dominators.dominates(header, block)))
      continue;
    function.spend(64 * (block->assignments.size() + block->predecessors.size() + block->cases.size()));
    Block* copy = copies[block] = function.add_block(block->start);
    *copy = {.id = copy->id,
             .start = block->start,
             .region = copies.contains(block->region) ? copies.at(block->region) : block->region,
             .assignments = block->assignments,
             .exit = block->exit,
             .exit_origin = block->exit_origin,
             .values = block->values,
             .cases = block->cases};
    if (block->exit == Exit::attempt) method.attempts[copy] = method.attempts.at(block);
  }
  for (Block* block : blocks) {
    if (!copies.contains(block)) continue;
    for (Block* from : std::vector(block->predecessors)) {
      if (!copies.contains(from) && !is_in_loop(from)) ir::redirect(from, block, copies.at(block));
    }
  }
  for (const Block* block : blocks) {
    if (!copies.contains(block)) continue;
    for (Block* next : block->successors)
      ir::connect(copies.at(block), copies.contains(next) ? copies.at(next) : next);
  }
}

}  // namespace

void give_loops_one_entry(MethodIr& method) {
  ir::Function& function = method.function;
  const std::size_t most_blocks = most_growth * function.blocks.size();
  for (std::size_t round = 0; round < 64 && function.blocks.size() <= most_blocks; ++round) {
    function.spend(32 * function.blocks.size());
    ir::order_blocks(function);
    const ir::Dominators dominators(function);
    const auto header = std::ranges::find_if(function.blocks, [&](const Block* block) {
      return std::ranges::any_of(block->predecessors, [&](const Block* from) {
        return from->id > block->id && !dominators.dominates(block, from);
      });
    });
    if (header == function.blocks.end()) return;
    copy_side_entries(method, dominators, *header);
  }
  throw GiveUp("it jumps into the middle of its loops too often for Java to express");
}

}  // namespace rea::jvm
