// A compiler tests a loop's condition once before it and again at its end. Where the two tests are one
// expression of the loop's variables, they become one test at its head.

#include <algorithm>

#include "workers/decompiler/ir/expressions.h"
#include "workers/decompiler/passes/loop_shape.h"
#include "workers/decompiler/passes/passes.h"

namespace rea::decompiler {
namespace {

class Unrotation {
 public:
  Unrotation(Function& function, const Loops& loops, LoopShape loop)
      : function_(function), make_(function), loops_(loops), loop_(loop) {}

  bool run() {
    Block* const header = loop_.header;
    if (loop_.entry->exit != Exit::branch || loop_.latch->exit != Exit::branch) return false;
    Block* after = loop_.latch->successors[loop_.latch->successors[0] == header ? 1 : 0];
    if (!has_edge(loop_.entry, after)) return false;
    const auto entering = [&](const Block* from) {
      return from->successors[0] == header ? from->values[0] : make_.bit_not(from->values[0]);
    };
    function_.origin = loop_.latch->exit_origin;
    Node* condition = unify(entering(loop_.entry), entering(loop_.latch), 0);
    if (condition == nullptr) return false;
    std::vector<Node*> leaving;
    for (const Node* phi : after->phis) {
      Node* first = incoming(phi, loop_.entry);
      Node* next = incoming(phi, loop_.latch);
      Node* value = unify(first, next, 0);
      leaving.push_back(value != nullptr ? value : add_phi(first, next));
    }

    // The header keeps its phis and becomes the test. The rest of it moves on.
    jump_only_to(loop_.entry, header);
    jump_only_to(loop_.latch, header);
    Block* body = function_.add_block(header->start);
    *body = {.id = body->id,
             .start = header->start,
             .effects = std::exchange(header->effects, {}),
             .exit = std::exchange(header->exit, Exit::branch),
             .exit_origin = std::exchange(header->exit_origin, loop_.latch->exit_origin),
             .values = std::exchange(header->values, {condition}),
             .cases = std::exchange(header->cases, {}),
             .successors = std::exchange(header->successors, {})};
    for (Node* effect : body->effects) effect->block = body;
    for (Block* successor : body->successors) std::ranges::replace(successor->predecessors, header, body);
    connect(header, body);
    connect(header, after);
    for (std::size_t index = 0; index < leaving.size(); ++index)
      after->phis[index]->operands.push_back(leaving[index]);
    return true;
  }

  // A phi of one load on entry and the same after each round is a load at the head.
  bool sink_loads(const NodeMap<std::uint32_t>& uses) {
    const auto is_last = [&](const Node* load, const Block* block) {
      if (load->op != Op::load || load->block != block || uses.get(load) != 1) return false;
      return std::none_of(std::ranges::find(block->effects, load), block->effects.end(),
                          [](const Node* effect) { return writes_memory(effect->op); });
    };
    for (Node* phi : std::vector(loop_.header->phis)) {
      const Node* first = loop_.first_value(phi);
      const Node* next = loop_.next_value(phi);
      if (!is_last(first, loop_.entry) || !is_last(next, loop_.latch)) continue;
      const std::size_t count = loop_.header->phis.size();
      Node* place = unify(first->operand(0), next->operand(0), 0);
      const auto is_itself = [&](const Node* node) { return node == phi; };
      if (place == nullptr || loop_.header->phis.size() > count || mentions(place, is_itself)) continue;
      function_.origin = next->origin;
      auto& effects = loop_.header->effects;
      phi->replacement = *effects.insert(effects.begin(),
                                         function_.make_effect(loop_.header, Op::load, phi->width, {place}));
      return true;
    }
    return false;
  }

 private:
  Node* add_phi(Node* first, Node* next) {
    const bool is_entry_first = loop_.header->predecessors[0] == loop_.entry;
    return loop_.header->phis.emplace_back(function_.make_effect(
        loop_.header, Op::phi, first->width, is_entry_first ? Operands{first, next} : Operands{next, first}));
  }

  // `next`, which is of one round's end, in terms of the phis of the round after.
  Node* advanced(Node* next) {
    bool is_possible = true;
    Node* value = substitute(function_, next, [&](Node* node) -> Node* {
      if (!loop_.varies(node, loops_)) return node;
      for (Node* phi : loop_.header->phis) {
        if (loop_.next_value(phi) == node) return phi;
      }
      if (node->op == Op::phi && node->block == loop_.header && loop_.step_of(node) != 0)
        return make_.sub(node, make_.constant(node->width, loop_.step_of(node)));
      is_possible &= !is_effect(node->op);
      return nullptr;
    });
    return is_possible ? value : nullptr;
  }

  // An expression that is `first` on entry and `next` after a round, or null.
  Node* unify(Node* first, Node* next, int depth) {
    if (first == next) return first;
    for (Node* phi : loop_.header->phis) {
      if (loop_.first_value(phi) == first && loop_.next_value(phi) == next) return phi;
    }
    if (Node* value = advanced(next)) {
      const Node* on_entry = substitute(function_, value, [&](const Node* node) {
        return node->op == Op::phi && node->block == loop_.header ? loop_.first_value(node) : nullptr;
      });
      if (on_entry == first) return value;
    }
    if (first->op != next->op || first->width != next->width || first->constant != next->constant ||
        depth == 4)
      return nullptr;
    if (is_effect(first->op))
      return first->op == Op::load || first->op == Op::call ? add_phi(first, next) : nullptr;
    if (first->op == Op::result) return nullptr;
    Operands operands;
    for (std::size_t index = 0; index < first->operands.size(); ++index) {
      if (first->operand(index)->width != next->operand(index)->width) return nullptr;
      if (operands.emplace_back(unify(first->operand(index), next->operand(index), depth + 1)) == nullptr)
        return nullptr;
    }
    return function_.make(first->op, first->width, operands, first->constant);
  }

  Function& function_;
  Expressions make_;
  const Loops& loops_;
  LoopShape loop_;
};

// Each change outdates what is known of the loops, so `change` is tried on one at a time.
template <class Change>
bool change_each_loop(Function& function, Change change) {
  constexpr int most_changes = 64;
  int changes = 0;
  for (bool has_changed = true; std::exchange(has_changed, false) && changes < most_changes;) {
    const Loops loops(function, Dominators(function));
    for (Block* block : std::vector(function.blocks)) {
      const auto loop = LoopShape::at(block, loops);
      if (!loop || !change(Unrotation(function, loops, *loop))) continue;
      has_changed = true;
      ++changes;
      tidy(function);
      break;
    }
  }
  return changes > 0;
}

}  // namespace

bool unrotate_loops(Function& function) {
  if (change_each_loop(function, [](Unrotation loop) { return loop.run(); })) {
    change_each_loop(function, [&](Unrotation loop) {
      return loop.sink_loads(count_uses(function, live_nodes(function)));
    });
  }
  return true;  // an attempt may leave phis that nothing uses
}

}  // namespace rea::decompiler
