#include "workers/decompiler/structure/flow.h"

#include <algorithm>
#include <ranges>

#include "workers/decompiler/ir/graph.h"
#include "workers/jvm/decompile/passes.h"

namespace rea::jvm {
namespace {

// A round is sound by itself, so stopping early costs only readability.
constexpr int most_flow_rounds = 24;

bool is_only_way_into(const Block* from, const Block* to) {
  return to != from && to->predecessors.size() == 1 && to->region == from->region;
}

// `if (c) x = a; else x = b;`
bool join_choice(MethodIr& method, Block* block) {
  const auto is_arm = [&](const Block* arm) {
    return is_only_way_into(block, arm) && arm->exit == Exit::jump && arm->assignments.size() == 1 &&
           arm->assignments[0].target != nullptr &&
           depth_of(arm->assignments[0].value) < deepest_java_expression;
  };
  if (block->exit != Exit::branch || !std::ranges::all_of(block->successors, is_arm)) return false;
  Block* kept = block->successors[0];
  Block* other = block->successors[1];
  Assignment& choice = kept->assignments[0];
  if (kept->successors != other->successors || choice.target != other->assignments[0].target ||
      depth_of(block->values[0]) >= deepest_java_expression)
    return false;
  method.function.origin = block->exit_origin;
  choice.value = method.function.make_unshared(Op::select, 32,
                                               {block->values[0], choice.value, other->assignments[0].value});
  ir::jump_only_to(block, kept);
  ir::forget_predecessor(other->successors[0], other);
  *other = {.id = other->id};
  return true;
}

bool lies_within(const Block* region, const Block* outer) {
  while (region != nullptr && region != outer) region = region->region;
  return region == outer;
}

// The innermost region that every way into the block leaves, if there is one.
Block* region_left_for(MethodIr& method, const Block* block) {
  if (block->predecessors.empty()) return nullptr;
  const auto region_of = [&](Block* from) {
    return from->exit == Exit::attempt && from->successors[0] == block ? from : from->region;
  };
  method.function.spend(block->predecessors.size() * (1 + method.attempts.size() / 8));
  Block* region = region_of(block->predecessors[0]);
  for (Block* from : block->predecessors) {
    while (!lies_within(region_of(from), region)) region = region->region;
  }
  return region != block->region && lies_within(region, block->region) ? region : nullptr;
}

bool has_other_exit(MethodIr& method, const Block* region, const Block* exit) {
  method.function.spend(method.function.blocks.size() * (1 + method.attempts.size() / 8));
  const auto is_other = [&](const Block* next) { return next != exit && !lies_within(next->region, region); };
  return std::ranges::any_of(method.function.blocks, [&](const Block* block) {
    return lies_within(block->region, region) && std::ranges::any_of(block->successors, is_other);
  });
}

// What cannot throw may as well be protected, and the end of a `try` often is not: its `return`, and in DEX
// its last assignments.
bool draw_into_region(MethodIr& method, Block* block) {
  Block* region = region_left_for(method, block);
  if (region == nullptr) return false;
  bool passes_finally = false;
  for (const Block* left = region; left != block->region; left = left->region)
    passes_finally |= method.attempts.at(left) == Attempt::finally;
  const auto is_harmless = [&](Node* value) {
    bool can_change = false;
    for_each_node(value, [&](const Node* node) {
      can_change |= MethodIr::is_variable(node) && method.variable(node).writes > 1;
    });
    return !method.has_effect_within(value) && !(can_change && passes_finally);
  };
  std::vector<Assignment>& own = block->assignments;
  if (!own.empty() && (passes_finally || !method.is_dalvik())) return false;

  Block* from = block->predecessors[0];
  if (!own.empty() && block->predecessors.size() == 1 && from->exit == Exit::jump &&
      !from->assignments.empty() && from->assignments.back().target == own[0].value &&
      method.variable(own[0].value).is_temporary()) {
    from->assignments.push_back(own[0]);
    own.erase(own.begin());
    return true;
  }
  if (!std::ranges::all_of(own, is_harmless, &Assignment::value) ||
      !std::ranges::all_of(block->values, is_harmless))
    return false;
  const auto is_join = [](const Block* next) {
    return std::ranges::count_if(next->predecessors, [&](const Block* each) { return each->id < next->id; }) >
           1;
  };
  const bool is_test = block->exit == Exit::branch && method.is_dalvik() && own.empty();
  const bool belongs = block->exit == Exit::give_back ? !block->values.empty() || from->exit != Exit::jump ||
                                                            has_other_exit(method, region, block)
                       : is_test ? !passes_finally && has_other_exit(method, region, block)
                                 : block->exit == Exit::jump && !own.empty() && is_join(block->successors[0]);
  if (belongs) block->region = region;
  return belongs;
}

bool join_blocks(MethodIr& method) {
  bool has_changed = false;
  for (Block* block : method.function.blocks | std::views::reverse) {
    has_changed |= draw_into_region(method, block) || join_choice(method, block);
  }
  for (Block* block : method.function.blocks) {
    for (; block->exit == Exit::jump && is_only_way_into(block, block->successors[0]); has_changed = true)
      method.absorb_successor(block);
  }
  ir::order_blocks(method.function);
  return has_changed;
}

}  // namespace

void simplify_flow(MethodIr& method) {
  ir::Function& function = method.function;
  const ir::Variables variables(function, method.variable_nodes());
  for (int round = 0; round < most_flow_rounds; ++round) {
    const std::size_t before = function.blocks.size();
    ir::prepare_flow(function, variables);
    method.count_mentions();
    bool has_changed = join_blocks(method);
    has_changed |= build_expressions(method);
    if (!has_changed && function.blocks.size() == before && !recover_labelled_switches(method) &&
        !join_remaining_constructors(method))
      return;
  }
}

}  // namespace rea::jvm
