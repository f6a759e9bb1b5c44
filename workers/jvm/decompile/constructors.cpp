// An optimizer makes one `new` of those on several paths, and leaves each path its constructor.

#include <algorithm>
#include <optional>
#include <set>

#include "workers/jvm/decompile/finally.h"
#include "workers/jvm/decompile/passes.h"

namespace rea::jvm {
namespace {

// The next mention of the new object on each path, unless one is not a call of its constructor.
std::optional<std::vector<Position>> constructors_after(MethodIr& method, Position made) {
  const Node* object = made.assignment().target;
  const Type type = method.operation(made.assignment().value)->type;
  const auto mentions = [&](Node* value) {
    std::size_t count = 0;
    for_each_node(value, [&](const Node* node) {
      method.function.spend(1);
      count += node == object ? 1 : 0;
    });
    return count;
  };
  std::vector<Position> calls;
  std::set<const Block*> seen;
  for (std::vector<Position> waiting{{made.block, made.index + 1}}; !waiting.empty();) {
    Position at = waiting.back();
    waiting.pop_back();
    method.function.spend(16);
    while (!at.is_at_exit() && at.assignment().target != object && mentions(at.assignment().value) == 0)
      ++at.index;
    if (at.is_at_exit()) {
      if (std::ranges::any_of(at.block->values, mentions)) return std::nullopt;
      for (Block* next : at.block->successors) {
        if (seen.insert(next).second) waiting.push_back({next, 0});
      }
      continue;
    }
    Node* call = at.assignment().value;
    if (!method.is(call, Operation::Kind::call_special) || !method.calls(call, "", "<init>") ||
        call->operand(0) != object || mentions(call) != 1 || method.operation(call)->wanted[0] != type)
      return std::nullopt;
    calls.push_back(at);
  }
  return calls;
}

}  // namespace

void make_construction(MethodIr& method, Node* call) {
  Operation& operation = method.operations[call->number()];
  operation.kind = Operation::Kind::construct;
  operation.type = operation.wanted[0];
  operation.wanted.erase(operation.wanted.begin());
  call->operands.erase(call->operands.begin());
  call->width = 32;
}

bool join_remaining_constructors(MethodIr& method) {
  bool has_changed = false;
  for (Block* block : method.function.blocks) {
    for (std::size_t index = block->assignments.size(); index-- > 0;) {
      const auto [object, value] = block->assignments[index];
      if (object == nullptr || !method.is(value, Operation::Kind::allocate)) continue;
      const auto calls = constructors_after(method, {block, index});
      if (!calls || calls->empty()) continue;
      for (const Position at : *calls) {
        make_construction(method, at.assignment().value);
        at.block->assignments[at.index].target = object;
      }
      block->assignments.erase(block->assignments.begin() + static_cast<std::ptrdiff_t>(index));
      has_changed = true;
    }
  }
  return has_changed;
}

}  // namespace rea::jvm
