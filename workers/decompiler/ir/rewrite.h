#pragma once

// Going through a function's values, and changing them.

#include <functional>
#include <vector>

#include "workers/decompiler/ir/function.h"

namespace rea::decompiler {

// Something for each node. It grows as nodes are made.
template <class Value>
class NodeMap {
 public:
  explicit NodeMap(const Function& function) : values_(function.node_count()) {}

  // Valid until a newer node is asked for.
  Value& operator[](const Node* node) {
    if (node->id >= values_.size()) values_.resize(node->id + node->id / 4 + 1);
    return values_[node->id];
  }
  [[nodiscard]] Value get(const Node* node) const {
    return node->id < values_.size() ? values_[node->id] : Value();
  }

 private:
  std::vector<Value> values_;
};

// Every effect and all that effects and exits use. But for the operands of phis, a node follows its operands;
// effects keep their order.
std::vector<Node*> live_nodes(Function& function);

// How many operands and exits each of those is.
NodeMap<std::uint32_t> count_uses(const Function& function, const std::vector<Node*>& live);

// Is given a pure node whose operands are rewritten, and the node that it was. Null keeps it.
using Transform = std::function<Node*(Node* node, const Node* original)>;

// Puts each replacement in its node's place, drops replaced effects, and simplifies whatever that touches.
// True if anything changed.
bool rewrite(Function& function, const Transform& transform = {});

// Drops the loads and phis that nothing needs. True if there were any.
bool drop_unused(Function& function);

// Marks `root` and all that it depends on, through effects too. Gives how many were not marked before.
std::size_t mark_needed(NodeMap<char>& is_needed, Node* root);

// `value` with each node that `instead` knows replaced; it gives null for the others. Null if `value` is too
// large an expression for that to be cheap.
Node* substitute(Function& function, Node* value, const std::function<Node*(Node*)>& instead);

// Whether `test` holds for `value` or any part of its expression, down to effects. True if there are too
// many.
bool mentions(const Node* value, const std::function<bool(const Node*)>& test);

// Whether an effect may change memory.
constexpr bool writes_memory(Op op) {
  return op > Op::load && op != Op::find_element && op != Op::find_difference;
}

}  // namespace rea::decompiler
