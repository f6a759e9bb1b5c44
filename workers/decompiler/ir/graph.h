#pragma once

// The shape of a control-flow graph, and changes to it.

#include <vector>

#include "workers/decompiler/ir/function.h"

namespace rea::decompiler {

// Drops the blocks that cannot be reached, and numbers the rest in reverse postorder.
void order_blocks(Function& function);

std::size_t predecessor_index(const Block* block, const Block* predecessor);
// What `phi` takes from that predecessor of its block.
Node* incoming(const Node* phi, const Block* predecessor);
bool has_edge(const Block* from, const Block* to);

// Takes one end of an edge away, with the phis' operands for it.
void forget_predecessor(Block* block, const Block* predecessor);
// Makes `to`, one of its successors, the only one.
void jump_only_to(Block* from, Block* to);
// Sends an edge elsewhere. If it is a new edge, the caller gives the phis of `instead` an operand for it.
void redirect(Block* from, Block* to, Block* instead);
// A new, empty block on an edge.
Block* split_edge(Function& function, Block* from, Block* to);

// Of ordered blocks.
class Dominators {
 public:
  explicit Dominators(const Function& function);

  // Null for the entry.
  [[nodiscard]] Block* parent(const Block* block) const { return parents_[block->id]; }
  [[nodiscard]] bool dominates(const Block* upper, const Block* lower) const {
    return first_[lower->id] - first_[upper->id] < sizes_[upper->id];
  }
  [[nodiscard]] Block* common(Block* left, Block* right) const;

 private:
  std::vector<Block*> parents_;
  std::vector<std::uint32_t> first_;  // in a preorder of the tree
  std::vector<std::uint32_t> sizes_;
};

// The nearest conditions that hold whenever control takes an edge.
std::vector<Node*> known_conditions(Function& function, const Dominators& dominators, const Block* from,
                                    const Block* to);

// Natural loops, each known by its header.
class Loops {
 public:
  Loops(const Function& function, const Dominators& dominators);

  // The innermost that holds it, or null.
  [[nodiscard]] Block* around(const Block* block) const { return innermost_[block->id]; }
  [[nodiscard]] Block* outer(const Block* header) const { return outer_[header->id]; }
  [[nodiscard]] bool is_header(const Block* block) const { return around(block) == block; }
  [[nodiscard]] bool holds(const Block* header, const Block* block) const;

 private:
  std::vector<Block*> innermost_;
  std::vector<Block*> outer_;
};

}  // namespace rea::decompiler
