#include "workers/decompiler/ir/function.h"

#include <algorithm>

#include "workers/decompiler/ir/evaluate.h"
#include "workers/decompiler/ir/possible_bits.h"
#include "workers/decompiler/rules/simplify.h"

namespace rea::decompiler {
namespace {

constexpr std::size_t most_nodes = 1'500'000;
// Rules build their results from further rules, and crafted code could make that go on and on.
constexpr unsigned deepest_simplification = 48;

Node* folded(Function& function, Op op, unsigned width, const Operands& operands, Bits constant) {
  if (operands.empty() || operands.size() > 3) return nullptr;
  std::array<Bits, 3> values{};
  for (std::size_t index = 0; index < operands.size(); ++index) {
    if (!operands[index]->is_constant()) return nullptr;
    values[index] = operands[index]->constant;
  }
  const auto value = evaluate({op, width, operands[0]->width, constant}, values);
  return value ? function.constant(width, *value) : nullptr;
}

}  // namespace

// The set mixes its bits further.
std::size_t Function::Hash::operator()(const Node* node) const {
  constexpr std::size_t odd = 0x9e3779b97f4a7c15;
  std::size_t hash = (static_cast<std::size_t>(node->op) << 8 | node->width) * odd + node->number();
  hash = hash * odd + static_cast<std::uint64_t>(node->constant >> 64);
  for (const Node* operand : node->operands) hash = hash * odd + operand->id;
  return hash;
}

bool Function::Equal::operator()(const Node* left, const Node* right) const {
  return left->op == right->op && left->width == right->width && left->constant == right->constant &&
         left->operands == right->operands;
}

Block* Function::add_block(Address start) {
  const auto id = static_cast<std::uint32_t>(blocks.size());
  return blocks.emplace_back(&all_blocks_.emplace_back(Block{.id = id, .start = start}));
}

Node* Function::add_node(Node&& node) {
  if (nodes_.size() == most_nodes) throw GiveUp("it needs more memory than one function may take");
  node.id = static_cast<std::uint32_t>(nodes_.size());
  node.origin = origin;
  return &nodes_.emplace_back(std::move(node));
}

Node* Function::make(Op op, unsigned width, Operands operands, Bits constant) {
  spend(1);
  if (Node* value = folded(*this, op, width, operands, constant)) return value;
  if (is_commutative(op) && operands[0]->is_constant()) std::swap(operands[0], operands[1]);
  if (is_division(op)) constant = operands[1]->is_constant() ? 0 : (constant != 0 ? constant : origin + 1);
  Node* node = intern(op, width, std::move(operands), constant);
  if (node->simplest != nullptr) return node->simplest;
  if (depth_ == deepest_simplification) return node;
  node->simplest = node;  // for a rule that comes back to it
  ++depth_;
  Node* simpler = simplify(*this, node);
  --depth_;
  return simpler != nullptr ? node->simplest = simpler : node;
}

Node* Function::intern(Op op, unsigned width, Operands operands, Bits constant) {
  Node wanted{.constant = constant,
              .op = op,
              .width = static_cast<std::uint8_t>(width),
              .operands = std::move(operands)};
  if (const auto known = pure_.find(&wanted); known != pure_.end()) return *known;
  wanted.possible = possible_bits(wanted, [](const Node* operand) { return operand->possible; });
  return *pure_.insert(add_node(std::move(wanted))).first;
}

std::size_t Function::name_number(std::string_view name) {
  const auto number = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  if (number == names.size()) names.emplace_back(name);
  return number;
}

Node* Function::make_effect(Block* block, Op op, unsigned width, Operands operands, Bits constant) {
  return add_node({.constant = constant,
                   .possible = mask_of(width),
                   .op = op,
                   .width = static_cast<std::uint8_t>(width),
                   .block = block,
                   .operands = std::move(operands)});
}

void connect(Block* from, Block* to) {
  from->successors.push_back(to);
  to->predecessors.push_back(from);
}

}  // namespace rea::decompiler
