#include "workers/jvm/decompile/method_ir.h"

#include <algorithm>

namespace rea::jvm {

Type MethodIr::type_of_class(std::string_view name) {
  function.spend(name.size());
  return name.starts_with('[') ? name : keep(std::string("L").append(name).append(";"));
}

Node* MethodIr::make(Operation operation, ir::Operands operands) {
  function.spend(8 * operands.size());
  const Op op = operation.kind == Operation::Kind::string ? Op::symbol : Op::intrinsic;
  const unsigned width = operation.type == "V" ? 0 : 32;
  operation.wanted.resize(operands.size());
  operations.push_back(std::move(operation));
  return function.make_unshared(op, width, std::move(operands), operations.size() - 1);
}

bool MethodIr::calls(const Node* node, std::string_view owner, std::string_view name) const {
  const Operation* call = operation(node);
  return call != nullptr && (call->is_call() || call->kind == Operation::Kind::construct) &&
         call->constant->member.name == name && (owner.empty() || call->constant->member.owner == owner);
}

bool MethodIr::has_effect(const Node* node) const {
  using enum Operation::Kind;
  if (node->op != Op::intrinsic) return false;
  const Operation& what = *operation(node);
  switch (what.kind) {
    case binary:
      return (what.symbol == "/" || what.symbol == "%") && (what.type == "I" || what.type == "J") &&
             (!node->operand(1)->is_constant() || node->operand(1)->is(0));
    case cast: return is_reference(what.type) && !node->operand(0)->is(0);
    case parameter:
    case caught:
    case unary:
    case order:
    case test:
    case instance_of:
    case assign:
    case increment: return false;
    default: return true;
  }
}

bool MethodIr::has_effect_within(const Node* node) const {
  return has_effect(node) ||
         std::ranges::any_of(node->operands, [&](const Node* operand) { return has_effect_within(operand); });
}

Node* MethodIr::add_variable() {
  Node* node = function.make_unshared(Op::phi, 32, {}, variables.size());
  variables.push_back({.node = node});
  return node;
}

std::vector<Node*> MethodIr::variable_nodes() const {
  std::vector<Node*> nodes;
  for (const LocalVariable& each : variables) nodes.push_back(each.node);
  return nodes;
}

void MethodIr::count_mentions() {
  for (LocalVariable& each : variables) each.reads = each.writes = 0;
  std::size_t steps = variables.size();
  const auto count = [&](const Node* node) {
    ++steps;
    if (is_variable(node)) ++variable(node).reads;
    if (operation(node) != nullptr && operation(node)->sets_variable()) ++variable(node->operand(0)).writes;
  };
  for (const Block* block : function.blocks) {
    for (const auto& [target, value] : block->assignments) {
      if (target != nullptr) ++variable(target).writes;
      for_each_node(value, count);
    }
    for (Node* value : block->values) for_each_node(value, count);
  }
  function.spend(steps);
}

namespace {

void move_exit(Block* from, Block* to) {
  to->exit = std::exchange(from->exit, Exit::stop);
  to->exit_origin = from->exit_origin;
  to->values = std::exchange(from->values, {});
  to->cases = std::exchange(from->cases, {});
  to->successors = std::exchange(from->successors, {});
  for (Block* next : to->successors) std::ranges::replace(next->predecessors, from, to);
}

}  // namespace

Block* MethodIr::split(Block* block, std::size_t index) {
  function.spend(block->assignments.size());
  Block* rest = function.add_block(block->start);
  rest->region = block->region;
  rest->assignments.assign(block->assignments.begin() + static_cast<std::ptrdiff_t>(index),
                           block->assignments.end());
  block->assignments.resize(index);
  move_exit(block, rest);
  block->exit = Exit::jump;
  ir::connect(block, rest);
  return rest;
}

void MethodIr::absorb_successor(Block* block) {
  Block* next = block->successors[0];
  for (const Block* after : next->successors) function.spend(after->predecessors.size());
  block->assignments.insert(block->assignments.end(), next->assignments.begin(), next->assignments.end());
  move_exit(next, block);
  *next = {.id = next->id};
  if (block->exit != Exit::attempt) return;
  attempts[block] = attempts.at(next);
  function.spend(function.blocks.size());
  for (Block* each : function.blocks) {
    if (each->region == next) each->region = block;
  }
}

unsigned depth_of(const Node* value) {
  unsigned depth = 0;
  for (const Node* operand : value->operands) depth = std::max(depth, depth_of(operand));
  return depth + 1;
}

}  // namespace rea::jvm
