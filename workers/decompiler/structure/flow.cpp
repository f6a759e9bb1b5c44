#include "workers/decompiler/structure/flow.h"

#include <algorithm>

#include "workers/decompiler/ir/expressions.h"
#include "workers/decompiler/passes/loop_shape.h"

namespace rea::decompiler {
namespace {

bool implies(const Node* fact, const Node* condition) {
  if (fact == condition) return true;
  if (condition->op != Op::ne || (fact->op != Op::slt && fact->op != Op::ult)) return false;
  const auto is_between = [&](const Node* a, const Node* b) {
    return fact->operand(0) == a && fact->operand(1) == b;
  };
  return is_between(condition->operand(0), condition->operand(1)) ||
         is_between(condition->operand(1), condition->operand(0));
}

// The block that tests at the end of a loop, if the same test is known to hold on entry.
Block* test_that_holds_on_entry(Function& function, const Variables& variables, const Dominators& dominators,
                                const Loops& loops, const LoopShape& loop) {
  if (!loop.latch->assignments.empty() || loop.latch->exit != Exit::jump ||
      loop.latch->predecessors.size() != 1)
    return nullptr;
  Block* test = loop.latch->predecessors[0];
  if (test->exit != Exit::branch ||
      loops.holds(loop.header, test->successors[test->successors[0] == loop.latch ? 1 : 0]))
    return nullptr;
  bool is_known = true;
  Node* on_entry = substitute(function, test->values[0], [&](Node* node) -> Node* {
    is_known &= variables.is_named(node) || !is_effect(node->op);
    if (!variables.is_named(node)) return nullptr;
    for (const Node* phi : loop.header->phis) {
      if (loop.next_value(phi) == node && variables.of(phi) == variables.of(node))
        return loop.first_value(phi);
    }
    is_known &= !loops.holds(loop.header, variables.home(node));
    return node;
  });
  if (!is_known || on_entry == nullptr) return nullptr;
  if (test->successors[0] != loop.latch) on_entry = Expressions(function).bit_not(on_entry);
  const auto facts = known_conditions(function, dominators, loop.entry, loop.header);
  const bool holds = on_entry->is(1) ||
                     std::ranges::any_of(facts, [&](const Node* fact) { return implies(fact, on_entry); });
  return holds ? test : nullptr;
}

void move_tests_to_heads(Function& function, const Variables& variables) {
  const Dominators dominators(function);
  const Loops loops(function, dominators);
  std::vector<std::pair<LoopShape, Block*>> found;
  for (Block* block : function.blocks) {
    const auto loop = LoopShape::at(block, loops);
    if (Block* test =
            loop ? test_that_holds_on_entry(function, variables, dominators, loops, *loop) : nullptr)
      found.emplace_back(*loop, test);
  }
  for (Block* block : function.blocks) block->phis.clear();
  for (const auto& [loop, test] : found) {
    Block* head = function.add_block(loop.header->start);
    head->exit = std::exchange(test->exit, Exit::jump);
    head->exit_origin = test->exit_origin;
    head->values = std::exchange(test->values, {});
    head->successors = std::exchange(test->successors, {});
    for (Block* next : head->successors) std::ranges::replace(next->predecessors, test, head);
    connect(test, head);
    redirect(loop.entry, loop.header, head);
  }
}

void bypass_empty_blocks(Function& function) {
  for (Block* block : function.blocks) {
    if (block->id == 0 || block->exit != Exit::jump || !block->assignments.empty() ||
        block->successors[0] == block)
      continue;
    Block* next = block->successors[0];
    for (Block* from : std::vector(block->predecessors)) {
      // A condition may call, so a branch must stay one.
      if (!has_edge(from, next) || from->successors.size() > 2) redirect(from, block, next);
    }
  }
  order_blocks(function);
}

// `condition` with the block's one assignment inside it, as in `(c = *p) != 0`. Null if order might matter.
Node* with_assignment(Function& function, const Variables& variables, const Block* block) {
  if (block->assignments.size() != 1 || block->assignments[0].target != block->assignments[0].value)
    return nullptr;
  Node* assigned = block->assignments[0].target;
  int mentions = 0;
  bool is_simple = assigned->width != 0;
  variables.visit(block->values[0], [&](const Node* node) {
    mentions += variables.of(node) == variables.of(assigned) ? 1 : 0;
    is_simple &= variables.is_named(node) || !is_effect(node->op);
  });
  const Node* test = block->values[0];
  if (mentions != 1 || !is_simple || variables.is_named(test) || !is_comparison(test->op)) return nullptr;
  Operands operands = test->operands;
  const auto place = std::ranges::find(operands, assigned);
  if (place == operands.end()) return nullptr;
  *place = function.make_unshared(Op::copy, assigned->width, {assigned}, embedded_assignment);
  return function.make_unshared(test->op, 1, operands);
}

bool join_conditions(Function& function, const Variables& variables, Block* block) {
  for (std::size_t side = 0; side < 2 && block->exit == Exit::branch; ++side) {
    Block* second = block->successors[side];
    Block* shared = block->successors[1 - side];
    if (second->exit != Exit::branch || second->predecessors.size() != 1 || !has_edge(second, shared) ||
        second->region != block->region)
      continue;
    Node* test =
        second->assignments.empty() ? second->values[0] : with_assignment(function, variables, second);
    int size = 0;
    variables.visit(block->values[0], [&](const Node*) { ++size; });
    if (test == nullptr || size > 200) continue;
    function.origin = second->exit_origin;
    const bool is_first_taken = second->successors[0] == shared;
    Block* other = second->successors[is_first_taken ? 1 : 0];
    Node* left = side == 1 ? block->values[0] : negation(function, block->values[0]);
    block->values = {
        function.make_unshared(Op::bit_or, 1, {left, is_first_taken ? test : negation(function, test)})};
    block->successors = {shared, other};
    std::ranges::replace(other->predecessors, second, block);
    forget_predecessor(shared, second);
    *second = {.id = second->id};
    return true;
  }
  return false;
}

void embed_loop_assignments(Function& function, const Variables& variables) {
  const Loops loops(function, Dominators(function));
  for (Block* block : function.blocks) {
    if (!loops.is_header(block) || block->exit != Exit::branch) continue;
    const auto stays = [&](const Block* next) { return loops.holds(block, next); };
    if (std::ranges::all_of(block->successors, stays)) continue;
    if (Node* test = with_assignment(function, variables, block)) {
      block->values = {test};
      block->assignments.clear();
    }
  }
}

}  // namespace

void prepare_flow(Function& function, const Variables& variables) {
  if (variables.come_from_ssa()) move_tests_to_heads(function, variables);
  bypass_empty_blocks(function);
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    function.spend(function.blocks.size());
    for (Block* block : function.blocks) {
      while (join_conditions(function, variables, block)) has_changed = true;
    }
  }
  order_blocks(function);
  embed_loop_assignments(function, variables);
}

bool is_short_ending(const Block* block) {
  return block->successors.empty() && block->assignments.size() <= 2;
}

void duplicate_for(Function& function, Block* from, Block* block) {
  function.spend(block->predecessors.size() + block->assignments.size());
  Block* copy = function.add_block(block->start);
  *copy = {.id = copy->id,
           .start = block->start,
           .region = block->region,
           .assignments = block->assignments,
           .exit = block->exit,
           .exit_origin = block->exit_origin,
           .values = block->values,
           .cases = block->cases};
  for (Block* next : block->successors) connect(copy, next);
  redirect(from, block, copy);
}

Node* negation(Function& function, Node* condition) {
  return function.make_unshared(Op::bit_xor, 1, {condition, function.constant(1, 1)});
}

}  // namespace rea::decompiler
