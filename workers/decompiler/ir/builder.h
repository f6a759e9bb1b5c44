#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <string_view>

#include "workers/decompiler/ir/expressions.h"

namespace rea::decompiler {

// A register, a flag or a local, by a number that the front end chooses.
struct Variable {
  std::uint32_t number = 0;
  unsigned width = 0;

  bool operator==(const Variable&) const = default;
};

// For sets of the first 128 variables.
constexpr Bits bit_of(Variable variable) {
  return variable.number < 128 ? Bits{1} << variable.number : 0;
}

// Lets a front end fill blocks, in any order, as if it had variables, and makes SSA form of that.
class Builder : public Expressions {
 public:
  using Expressions::Expressions;

  // Each block is entered once.
  void enter(Block* block) { block_ = block; }
  [[nodiscard]] Block* block() const { return block_; }

  // A variable that the entry block reads before any write is a `parameter`.
  Node* read(Variable variable) {
    traffic.read |= bit_of(variable);
    return value_in(block_, variable);
  }
  void write(Variable variable, Node* value) {
    traffic.written |= bit_of(variable);
    values_[key(block_, variable)] = value;
  }

  // The variables that were used since a front end last cleared this.
  struct Traffic {
    Bits read = 0;
    Bits written = 0;
  } traffic;

  Node* effect(Op op, unsigned width, Operands operands, Bits constant = 0);
  Node* load(Node* from, unsigned width) { return effect(Op::load, width, {from}); }
  void store(Node* to, Node* value) { effect(Op::store, 0, {to, value}); }
  // Take its outputs with result().
  Node* intrinsic(std::string_view name, Operands inputs);
  Node* result(Node* of, unsigned number, unsigned width) {
    return function().intern(Op::result, width, {of}, number);
  }

  // Once every edge exists, gives the phis their operands.
  void finish();

 private:
  static std::uint64_t key(const Block* block, Variable variable) {
    return std::uint64_t{block->id} << 32 | variable.number;
  }
  Node* value_in(Block* block, Variable variable);
  Node* value_leaving(Block* block, Variable variable);

  Block* block_ = nullptr;
  boost::unordered_flat_map<std::uint64_t, Node*> values_;
  std::vector<std::pair<Node*, Variable>> open_phis_;
};

}  // namespace rea::decompiler
