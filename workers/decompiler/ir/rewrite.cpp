#include "workers/decompiler/ir/rewrite.h"

#include <algorithm>

namespace rea::decompiler {
namespace {

constexpr int most_nodes_in_small_expression = 96;

// Expressions can be thousands deep, so these walks keep their own stack.
class Rewriter {
 public:
  Rewriter(Function& function, const Transform& transform)
      : function_(function), transform_(transform), results_(function) {}

  void update(Operands& operands) {
    for (Node*& operand : operands) {
      Node* result = result_of(operand);
      has_changed |= std::exchange(operand, result) != result;
    }
  }

  bool has_changed = false;

 private:
  Node* result_of(Node* root) {
    function_.spend(1);
    if (is_effect(root->op) && root->replacement == nullptr) return root;
    if (Node* known = results_[root]) return known;
    for (waiting_.push_back(root); !waiting_.empty();) {
      function_.spend(1);
      Node* node = waiting_.back();
      if (results_[node] == nullptr && !try_to_finish(node)) continue;
      waiting_.pop_back();
    }
    return results_[root];
  }

  // False if it has first to wait for others.
  bool try_to_finish(Node* node) {
    const std::size_t before = waiting_.size();
    const auto need = [&](Node* other) {
      if (results_[other] != nullptr) return;
      if (is_effect(other->op) && other->replacement == nullptr) {
        results_[other] = other;
      } else {
        waiting_.push_back(other);
      }
    };
    if (node->replacement != nullptr) {
      need(node->replacement);
    } else if (!is_effect(node->op)) {
      std::ranges::for_each(node->operands, need);
    }
    if (waiting_.size() > before) return false;
    Node* result = node->replacement != nullptr ? results_[node->replacement] : rebuilt(node);
    results_[node] = result;
    return true;
  }

  Node* rebuilt(Node* original) {
    function_.origin = original->origin;
    Node* node = original;
    if (std::ranges::any_of(original->operands,
                            [&](Node* operand) { return results_[operand] != operand; })) {
      Operands operands = original->operands;
      for (Node*& operand : operands) operand = results_[operand];
      node = function_.make(original->op, original->width, std::move(operands), original->constant);
    }
    Node* transformed = transform_ ? transform_(node, original) : nullptr;
    return transformed != nullptr ? transformed : node;
  }

  Function& function_;
  const Transform& transform_;
  NodeMap<Node*> results_;
  boost::container::small_vector<Node*, 32> waiting_;
};

Node* substitute_within(Function& function, Node* value, const std::function<Node*(Node*)>& instead,
                        int& budget) {
  if (--budget < 0) return nullptr;
  if (Node* known = instead(value)) return known;
  if (is_effect(value->op)) return value;
  Operands operands = value->operands;
  for (Node*& operand : operands) {
    operand = substitute_within(function, operand, instead, budget);
    if (operand == nullptr) return nullptr;
  }
  return operands == value->operands ? value
                                     : function.make(value->op, value->width, operands, value->constant);
}

bool mentions_within(const Node* value, const std::function<bool(const Node*)>& test, int& budget) {
  if (--budget < 0 || test(value)) return true;
  return !is_effect(value->op) && std::ranges::any_of(value->operands, [&](const Node* operand) {
    return mentions_within(operand, test, budget);
  });
}

}  // namespace

std::vector<Node*> live_nodes(Function& function) {
  std::vector<Node*> order;
  order.reserve(function.node_count() / 4);
  NodeMap<char> is_seen(function);
  boost::container::small_vector<std::pair<Node*, std::size_t>, 32> path;
  const auto add_expression = [&](Node* root) {
    const auto enter = [&](Node* node) {
      if (!is_effect(node->op) && std::exchange(is_seen[node], 1) == 0) path.emplace_back(node, 0);
    };
    for (enter(root); !path.empty();) {
      auto& [node, next] = path.back();
      if (next < node->operands.size()) {
        enter(node->operand(next++));
      } else {
        order.push_back(node);
        path.pop_back();
      }
    }
  };
  for (const Block* block : function.blocks) {
    order.insert(order.end(), block->phis.begin(), block->phis.end());
    for (Node* effect : block->effects) {
      std::ranges::for_each(effect->operands, add_expression);
      order.push_back(effect);
    }
    std::ranges::for_each(block->values, add_expression);
  }
  for (const Block* block : function.blocks) {
    for (const Node* phi : block->phis) std::ranges::for_each(phi->operands, add_expression);
  }
  function.spend(order.size());
  return order;
}

NodeMap<std::uint32_t> count_uses(const Function& function, const std::vector<Node*>& live) {
  NodeMap<std::uint32_t> uses(function);
  for (const Node* node : live) {
    for (const Node* operand : node->operands) ++uses[operand];
  }
  for (const Block* block : function.blocks) {
    for (const Node* value : block->values) ++uses[value];
  }
  return uses;
}

bool rewrite(Function& function, const Transform& transform) {
  Rewriter rewriter(function, transform);
  const auto is_replaced = [](const Node* node) { return node->replacement != nullptr; };
  for (Block* block : function.blocks) {
    rewriter.has_changed |=
        std::erase_if(block->phis, is_replaced) + std::erase_if(block->effects, is_replaced) > 0;
    for (Node* phi : block->phis) rewriter.update(phi->operands);
    for (Node* effect : block->effects) rewriter.update(effect->operands);
    rewriter.update(block->values);
  }
  return rewriter.has_changed;
}

std::size_t mark_needed(NodeMap<char>& is_needed, Node* root) {
  if (is_needed[root] != 0) return 0;
  std::size_t count = 0;
  boost::container::small_vector<const Node*, 32> waiting{root};
  while (!waiting.empty()) {
    const Node* node = waiting.back();
    waiting.pop_back();
    if (std::exchange(is_needed[node], 1) != 0) continue;
    count += is_leaf(node->op) ? 0 : 1;
    if (node->replacement != nullptr) {
      waiting.push_back(node->replacement);
    } else {
      for (const Node* operand : node->operands) {
        if (is_needed[operand] == 0) waiting.push_back(operand);
      }
    }
  }
  return count;
}

bool drop_unused(Function& function) {
  NodeMap<char> is_needed(function);
  for (const Block* block : function.blocks) {
    for (Node* effect : block->effects) {
      if (writes_memory(effect->op)) function.spend(mark_needed(is_needed, effect));
    }
    for (Node* value : block->values) function.spend(mark_needed(is_needed, value));
  }
  std::size_t dropped = 0;
  const auto is_unused = [&](const Node* node) { return is_needed[node] == 0; };
  for (Block* block : function.blocks)
    dropped += std::erase_if(block->phis, is_unused) + std::erase_if(block->effects, is_unused);
  return dropped > 0;
}

Node* substitute(Function& function, Node* value, const std::function<Node*(Node*)>& instead) {
  int budget = most_nodes_in_small_expression;
  return substitute_within(function, value, instead, budget);
}

bool mentions(const Node* value, const std::function<bool(const Node*)>& test) {
  int budget = most_nodes_in_small_expression;
  return mentions_within(value, test, budget);
}

}  // namespace rea::decompiler
