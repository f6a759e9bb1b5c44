// Blocks and branches that say nothing.

#include <algorithm>

#include "workers/decompiler/ir/expressions.h"
#include "workers/decompiler/ir/graph.h"
#include "workers/decompiler/ir/rewrite.h"
#include "workers/decompiler/passes/passes.h"

namespace rea::decompiler {
namespace {

Block* successor_for(const Block* block, const Node* value) {
  if (block->exit == Exit::branch) return block->successors[value->is(0) ? 1 : 0];
  const auto found = std::ranges::find(block->cases, value->signed_number(), &Case::value);
  return block->successors[found != block->cases.end() ? found->successor : 0];
}

bool is_decision(const Block* block) {
  return block->exit == Exit::branch || block->exit == Exit::dispatch;
}

class ControlFlow {
 public:
  explicit ControlFlow(Function& function) : function_(function), make_(function), escapes_(function) {}

  bool run() {
    bool has_changed = false;
    for (Block* block : function_.blocks) has_changed |= decide(block) || join_tests(block);
    if (!has_changed) {
      const auto has_only_phis = [](const Block* block) {
        return block->effects.empty() && !block->phis.empty() && !block->successors.empty();
      };
      if (std::ranges::any_of(function_.blocks, has_only_phis)) find_escaping_phis();
      for (Block* block : function_.blocks) has_changed |= thread_through(block);
    }
    for (Block* block : function_.blocks) {
      while (absorb_successor(block)) has_changed = true;
    }
    return has_changed;
  }

 private:
  static bool decide(Block* block) {
    if (!is_decision(block) || !block->values[0]->is_constant()) return false;
    jump_only_to(block, successor_for(block, block->values[0]));
    return true;
  }

  bool absorb_successor(Block* block) {
    if (block->exit != Exit::jump) return false;
    Block* next = block->successors[0];
    if (next == block || next->predecessors.size() != 1 || !next->phis.empty()) return false;
    for (Node* effect : next->effects) block->effects.emplace_back(effect)->block = block;
    for (Block* successor : next->successors) std::ranges::replace(successor->predecessors, next, block);
    block->exit = next->exit;
    block->exit_origin = next->exit_origin;
    block->values = std::move(next->values);
    block->cases = std::move(next->cases);
    block->successors = std::move(next->successors);
    *next = {.id = next->id};
    return true;
  }

  // Two branches that are one comparison, as x86 needs for the equality of floats.
  bool join_tests(Block* block) {
    for (std::size_t side = 0; side < 2 && block->exit == Exit::branch; ++side) {
      Block* second = block->successors[side];
      Block* shared = block->successors[1 - side];
      if (second->exit != Exit::branch || second->predecessors.size() != 1 || !second->effects.empty() ||
          !second->phis.empty() || !has_edge(second, shared) ||
          std::ranges::any_of(shared->phis,
                              [&](const Node* phi) { return incoming(phi, block) != incoming(phi, second); }))
        continue;
      const auto taking = [&](const Block* from) {
        return from->successors[0] == shared ? from->values[0] : make_.bit_not(from->values[0]);
      };
      Node* either = make_.bit_or(taking(block), taking(second));
      if (!is_comparison((either->is_complement() ? either->operand(0) : either)->op)) continue;
      second->values = {second->successors[0] == shared ? either : make_.bit_not(either)};
      jump_only_to(block, second);
      return true;
    }
    return false;
  }

  // Those that are used by more than their own block's exit and its successors' phis.
  void find_escaping_phis() {
    static const Block everywhere;
    NodeMap<const Block*> user(function_);
    const auto note = [&](const Node* value, const Block* at) {
      user[value] = user[value] == nullptr || user[value] == at ? at : &everywhere;
    };
    for (const Block* block : function_.blocks) {
      for (const Node* value : block->values) note(value, block);
      for (const Node* phi : block->phis) {
        for (std::size_t index = 0; index < phi->operands.size(); ++index)
          note(phi->operand(index), block->predecessors[index]);
      }
    }
    const std::vector<Node*> live = live_nodes(function_);
    for (auto node = live.rbegin(); node != live.rend(); ++node) {
      if ((*node)->op == Op::phi) {
        escapes_[*node] = static_cast<char>(user[*node] != (*node)->block);
        continue;
      }
      for (const Node* operand : (*node)->operands)
        note(operand, is_effect((*node)->op) ? &everywhere : user.get(*node));
    }
  }

  // Lets the predecessors of a block without effects go straight to where it would send them.
  bool thread_through(Block* block) {
    if (block->id == 0 || !block->effects.empty() || block->successors.empty()) return false;
    if (is_decision(block) && block->phis.empty()) return false;
    const auto is_earlier = [&](const Block* other) { return other->id < block->id; };
    if (!std::ranges::all_of(block->predecessors, is_earlier) ||
        std::ranges::any_of(block->phis, [&](const Node* phi) { return escapes_[phi] != 0; }))
      return false;
    bool has_changed = false;
    for (Block* predecessor : std::vector(block->predecessors))
      has_changed |= thread_edge(predecessor, block);
    return has_changed;
  }

  bool thread_edge(Block* from, Block* block) {
    function_.spend(block->predecessors.size());
    const auto on_edge = [&](Node* value) {
      if (block->phis.empty()) return value;
      return substitute(function_, value, [&](const Node* node) {
        return node->op == Op::phi && node->block == block ? incoming(node, from) : nullptr;
      });
    };
    Block* target = block->successors[0];
    if (is_decision(block)) {
      const Node* value = on_edge(block->values[0]);
      if (value == nullptr || !value->is_constant()) return false;
      target = successor_for(block, value);
    }
    std::vector<Node*> operands;
    for (const Node* phi : target->phis) {
      Node* operand = incoming(phi, block);
      // Copying `x + phi` to each edge would repeat it.
      const bool is_plain = operand->op == Op::phi || operand->is_extension() || is_leaf(operand->op);
      Node* moved = on_edge(operand);
      if (moved == nullptr || (moved != operand && !is_plain && !moved->is_constant())) return false;
      if (has_edge(from, target) && incoming(phi, from) != moved) return false;
      operands.push_back(moved);
    }
    // A loop keeps one way in and one way round.
    const bool enters_loop =
        std::ranges::any_of(target->predecessors, [&](const Block* each) { return each->id >= target->id; });
    if (enters_loop && block->predecessors.size() > 1) return false;
    if (!has_edge(from, target)) {
      for (std::size_t index = 0; index < operands.size(); ++index)
        target->phis[index]->operands.push_back(operands[index]);
    }
    redirect(from, block, target);
    return true;
  }

  Function& function_;
  Expressions make_;
  NodeMap<char> escapes_;
};

}  // namespace

bool simplify_control_flow(Function& function) {
  return ControlFlow(function).run();
}

}  // namespace rea::decompiler
