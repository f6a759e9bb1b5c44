// A phi is redundant if only one value can reach it, even round cycles of other phis, or if another is its
// twin.

#include <algorithm>
#include <map>

#include "workers/decompiler/ir/rewrite.h"
#include "workers/decompiler/passes/passes.h"

namespace rea::decompiler {
namespace {

Node* past_replacements(Node* node) {
  while (node->replacement != nullptr) node = node->replacement;
  return node;
}

// Starts from the hope that every phi is redundant, and gives that up one phi at a time. It may give up on
// one that a later call replaces.
bool replace_copies(Function& function) {
  NodeMap<Node*> values(function);
  const auto value_of = [&](Node* node) {
    node = past_replacements(node);
    return node->op == Op::phi ? values[node] : node;
  };
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const Block* block : function.blocks) {
      for (Node* phi : block->phis) {
        if (phi->replacement != nullptr) continue;
        function.spend(phi->operands.size());
        Node* only = nullptr;
        for (Node* operand : phi->operands) {
          Node* value = past_replacements(operand) != phi ? value_of(operand) : nullptr;
          if (value != nullptr) only = only == nullptr || only == value ? value : phi;
        }
        if (values[phi] != phi) has_changed |= std::exchange(values[phi], only) != only;
      }
    }
  }
  bool has_replaced = false;
  for (const Block* block : function.blocks) {
    for (Node* phi : block->phis) {
      if (phi->replacement != nullptr || values[phi] == phi) continue;
      phi->replacement = values[phi] != nullptr ? values[phi] : function.undefined(phi->width);
      has_replaced = true;
    }
  }
  return has_replaced;
}

bool replace_twins(const Block* block) {
  bool has_replaced = false;
  std::map<std::vector<std::uint32_t>, Node*> known;
  for (Node* phi : block->phis) {
    if (phi->replacement != nullptr) continue;
    std::vector<std::uint32_t> key;
    for (const Node* operand : phi->operands) key.push_back(operand == phi ? ~0U : operand->id);
    const auto [twin, is_new] = known.try_emplace(std::move(key), phi);
    if (!is_new) phi->replacement = twin->second;
    has_replaced |= !is_new;
  }
  return has_replaced;
}

}  // namespace

bool replace_redundant_phis(Function& function) {
  if (std::ranges::all_of(function.blocks, [](const Block* block) { return block->phis.empty(); }))
    return false;
  if (replace_copies(function)) return true;
  bool has_replaced = false;
  for (const Block* block : function.blocks) has_replaced |= block->phis.size() > 1 && replace_twins(block);
  return has_replaced;
}

}  // namespace rea::decompiler
