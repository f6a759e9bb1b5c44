#include "workers/decompiler/ir/graph.h"

#include <algorithm>
#include <ranges>

#include "workers/decompiler/ir/expressions.h"

namespace rea::decompiler {
namespace {

using Successors = boost::container::small_vector<Block*, 2>;

// Later code first, so that in reverse postorder blocks keep the order that the compiler gave them.
Successors in_visiting_order(const Block* block) {
  Successors successors(block->successors.begin(), block->successors.end());
  if (!std::ranges::is_sorted(successors, {}, &Block::start))
    std::ranges::stable_sort(successors, {}, &Block::start);
  return successors;
}

}  // namespace

void order_blocks(Function& function) {
  function.spend(function.blocks.size() * 4);
  std::vector<bool> is_seen(function.blocks.size());
  std::vector<Block*> order;
  order.reserve(function.blocks.size());
  std::vector<std::pair<Block*, Successors>> path;
  const auto visit = [&](Block* block) {
    is_seen[block->id] = true;
    path.emplace_back(block, in_visiting_order(block));
  };
  visit(function.blocks.front());
  while (!path.empty()) {
    auto& [block, waiting] = path.back();
    if (waiting.empty()) {
      order.push_back(block);
      path.pop_back();
      continue;
    }
    Block* next = waiting.back();
    waiting.pop_back();
    if (!is_seen[next->id]) visit(next);
  }
  for (const Block* block : function.blocks) {
    if (is_seen[block->id]) continue;
    for (Block* successor : block->successors) forget_predecessor(successor, block);
  }
  function.blocks.assign(order.rbegin(), order.rend());
  for (std::uint32_t id = 0; Block * block : function.blocks) block->id = id++;
}

std::size_t predecessor_index(const Block* block, const Block* predecessor) {
  return std::ranges::find(block->predecessors, predecessor) - block->predecessors.begin();
}

Node* incoming(const Node* phi, const Block* predecessor) {
  return phi->operand(predecessor_index(phi->block, predecessor));
}

bool has_edge(const Block* from, const Block* to) {
  return std::ranges::find(from->successors, to) != from->successors.end();
}

void forget_predecessor(Block* block, const Block* predecessor) {
  const auto index = static_cast<std::ptrdiff_t>(predecessor_index(block, predecessor));
  block->predecessors.erase(block->predecessors.begin() + index);
  for (Node* phi : block->phis) phi->operands.erase(phi->operands.begin() + index);
}

void jump_only_to(Block* from, Block* to) {
  for (Block* successor : from->successors) {
    if (successor != to) forget_predecessor(successor, from);
  }
  from->successors = {to};
  from->exit = Exit::jump;
  from->values.clear();
  from->cases.clear();
}

void redirect(Block* from, Block* to, Block* instead) {
  auto& successors = from->successors;
  const auto index_of = [&](const Block* block) {
    return static_cast<std::uint32_t>(std::ranges::find(successors, block) - successors.begin());
  };
  const std::uint32_t old_index = index_of(to);
  const std::uint32_t known_index = index_of(instead);
  forget_predecessor(to, from);
  successors[old_index] = instead;
  if (known_index == successors.size()) return instead->predecessors.push_back(from);

  const auto [kept, dropped] = std::minmax(old_index, known_index);
  successors.erase(successors.begin() + dropped);
  for (Case& each : from->cases) {
    if (each.successor >= dropped) each.successor = each.successor == dropped ? kept : each.successor - 1;
  }
  if (successors.size() == 1) jump_only_to(from, instead);
}

Block* split_edge(Function& function, Block* from, Block* to) {
  Block* middle = function.add_block(to->start);
  middle->exit = Exit::jump;
  middle->exit_origin = from->exit_origin;
  middle->predecessors = {from};
  middle->successors = {to};
  std::ranges::replace(from->successors, to, middle);
  std::ranges::replace(to->predecessors, from, middle);
  return middle;
}

std::vector<Node*> known_conditions(Function& function, const Dominators& dominators, const Block* from,
                                    const Block* to) {
  constexpr std::size_t most = 12;
  std::vector<Node*> conditions;
  const auto add_edge = [&](const Block* branch, const Block* taken) {
    if (branch->exit != Exit::branch) return;
    Node* condition = branch->values[0];
    conditions.push_back(branch->successors[0] == taken ? condition
                                                        : Expressions(function).bit_not(condition));
  };
  add_edge(from, to);
  for (; from != nullptr && conditions.size() < most; from = dominators.parent(from)) {
    if (from->predecessors.size() == 1) add_edge(from->predecessors[0], from);
  }
  return conditions;
}

// By Cooper, Harvey and Kennedy's iteration.
Dominators::Dominators(const Function& function)
    : parents_(function.blocks.size()), first_(parents_.size()), sizes_(parents_.size(), 1) {
  const auto others = function.blocks | std::views::drop(1);
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const Block* block : others) {
      Block* found = nullptr;
      for (Block* predecessor : block->predecessors) {
        if (predecessor->id != 0 && parent(predecessor) == nullptr) continue;
        found = found == nullptr ? predecessor : common(found, predecessor);
      }
      has_changed |= std::exchange(parents_[block->id], found) != found;
    }
  }
  for (const Block* block : others | std::views::reverse) sizes_[parent(block)->id] += sizes_[block->id];
  std::vector<std::uint32_t> taken(parents_.size(), 1);
  for (const Block* block : others) {
    const std::uint32_t above = parent(block)->id;
    first_[block->id] = first_[above] + taken[above];
    taken[above] += sizes_[block->id];
  }
}

Block* Dominators::common(Block* left, Block* right) const {
  while (left != right) {
    Block*& lower = left->id > right->id ? left : right;
    lower = parent(lower);
  }
  return left;
}

Loops::Loops(const Function& function, const Dominators& dominators)
    : innermost_(function.blocks.size()), outer_(innermost_.size()) {
  for (Block* header : function.blocks | std::views::reverse) {
    std::vector<Block*> waiting;
    for (Block* predecessor : header->predecessors) {
      if (dominators.dominates(header, predecessor)) waiting.push_back(predecessor);
    }
    if (!waiting.empty()) innermost_[header->id] = header;
    while (!waiting.empty()) {
      Block* block = waiting.back();
      waiting.pop_back();
      if (around(block) == nullptr) {
        innermost_[block->id] = header;
      } else {
        block = around(block);
        while (outer(block) != nullptr) block = outer(block);
        if (block == header) continue;
        outer_[block->id] = header;
      }
      waiting.insert(waiting.end(), block->predecessors.begin(), block->predecessors.end());
    }
  }
}

bool Loops::holds(const Block* header, const Block* block) const {
  const Block* loop = around(block);
  while (loop != nullptr && loop != header) loop = outer(loop);
  return loop != nullptr;
}

}  // namespace rea::decompiler
