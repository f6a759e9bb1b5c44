#pragma once

#include "workers/decompiler/ir/rewrite.h"

namespace rea::decompiler {

// Takes a function out of SSA form. Its blocks then consist of their assignments, and values whose lives do
// not overlap share a variable. From here on, new nodes must be unshared.
class Variables {
 public:
  explicit Variables(Function& function);
  // For blocks that consist of assignments already, each to one of `variables`. Those have no home.
  Variables(Function& function, std::vector<Node*> variables);

  [[nodiscard]] bool come_from_ssa() const { return come_from_ssa_; }

  [[nodiscard]] bool is_named(const Node* node) const { return owners_.get(node) != nullptr; }
  // The value that stands for all that share a variable with `node`; null if it is written out where it is
  // used.
  [[nodiscard]] Node* of(const Node* node) const { return owners_.get(node); }
  // Where a named value is set.
  [[nodiscard]] Block* home(const Node* node) const { return homes_.get(node); }
  // As live_nodes() gave them, and the temporaries since.
  [[nodiscard]] const std::vector<Node*>& nodes() const { return nodes_; }

  // Visits what is written out for `value`, down to the named values.
  void visit(const Node* value, const std::function<void(const Node*)>& visitor) const;
  // The same for the right side of an assignment.
  void visit(const Assignment& assignment, const std::function<void(const Node*)>& visitor) const;
  template <class Source>
  [[nodiscard]] bool reads(const Source& source, const Node* variable) const {
    bool is_read = false;
    visit(source, [&](const Node* node) { is_read |= of(node) == variable; });
    return is_read;
  }
  // Whether it may be evaluated sooner, and more often, than it was.
  [[nodiscard]] bool is_harmless(const Assignment& assignment) const;

 private:
  class Lives;

  void coalesce(Lives& lives);
  void add_copies(Block* from, const Block* to);
  void hoist_copies(Lives& lives, Block* block);

  Function& function_;
  std::vector<Node*> nodes_;
  NodeMap<Block*> homes_;
  NodeMap<Node*> owners_;
  bool come_from_ssa_ = true;
};

// A copy with this constant is an assignment to its operand's variable, within an expression.
inline constexpr Bits embedded_assignment = 1;

}  // namespace rea::decompiler
