#pragma once

#include <boost/container/deque.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "workers/decompiler/ir/node.h"

namespace rea::decompiler {

// Why one function cannot be decompiled: it is past its budget, or makes no sense.
class GiveUp : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Exit : std::uint8_t {
  jump,
  branch,     // to the first successor if its value is set, else to the second
  dispatch,   // to the successor that `cases` gives for its value, else to the first
  give_back,  // returns its values
  stop,       // a trap, or a call that never returns; with a value, it throws that
  attempt,    // enters a protected region at its first successor; the others are the region's handlers
};

struct Case {
  std::int64_t value = 0;
  std::uint32_t successor = 0;
};

// Once the function has left SSA form: gives `value` to the variable of `target`, or only evaluates it.
struct Assignment {
  Node* target = nullptr;
  Node* value = nullptr;

  bool operator==(const Assignment&) const = default;
};

struct Block {
  std::uint32_t id = 0;  // its index among the function's blocks
  Address start = 0;
  Block* region = nullptr;  // the innermost attempt that protects it, which is the only way into its region
  std::vector<Node*> phis;
  std::vector<Node*> effects;
  std::vector<Assignment> assignments;

  Exit exit = Exit::stop;
  Address exit_origin = 0;
  Operands values;  // that the exit uses
  std::vector<Case> cases;
  std::vector<Block*> successors;  // distinct
  std::vector<Block*> predecessors;
};

// One function's control-flow graph and values.
class Function {
 public:
  // std::deque would allocate for every fourth.
  using Nodes =
      boost::container::deque<Node, void,
                              boost::container::deque_options<boost::container::block_size<128>>::type>;

  Function() = default;
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;

  std::vector<Block*> blocks;      // the entry is first, and has no predecessor
  std::vector<std::string> names;  // of intrinsics and symbols
  Address origin = 0;              // given to new nodes

  Block* add_block(Address start);
  // A pure node, in its simplest form.
  Node* make(Op op, unsigned width, Operands operands = {}, Bits constant = 0);
  // A pure node, exactly as asked.
  Node* intern(Op op, unsigned width, Operands operands = {}, Bits constant = 0);
  // The caller puts it among the effects or phis of `block`.
  Node* make_effect(Block* block, Op op, unsigned width, Operands operands = {}, Bits constant = 0);
  // A pure node that is no other's twin, and so cannot be mistaken for one that has been given a variable.
  Node* make_unshared(Op op, unsigned width, Operands operands, Bits constant = 0) {
    return make_effect(nullptr, op, width, std::move(operands), constant);
  }

  Node* constant(unsigned width, Bits value) {
    return intern(Op::constant, width, {}, value & mask_of(width));
  }
  Node* undefined(unsigned width) { return intern(Op::undefined, width); }

  // Its index in `names`, to which it is added if it is new.
  std::size_t name_number(std::string_view name);

  // Those that are no longer used too.
  [[nodiscard]] const Nodes& all_nodes() const { return nodes_; }
  [[nodiscard]] std::size_t node_count() const { return nodes_.size(); }

  // Counts work against the function's budget. It is counted, not timed, so that an answer is the same on
  // every host.
  void spend(std::size_t steps) {
    steps_ += steps;
    if (steps_ > most_steps) throw GiveUp("it needs more time than one function may take");
  }

 private:
  static constexpr std::size_t most_steps = 200'000'000;

  struct Hash {
    std::size_t operator()(const Node* node) const;
  };
  struct Equal {
    bool operator()(const Node* left, const Node* right) const;
  };

  Node* add_node(Node&& node);

  Nodes nodes_;
  std::deque<Block> all_blocks_;
  boost::unordered_flat_set<Node*, Hash, Equal> pure_;
  std::size_t steps_ = 0;
  unsigned depth_ = 0;
};

// Adds an edge. Phis of `to` are the caller's concern.
void connect(Block* from, Block* to);

}  // namespace rea::decompiler
