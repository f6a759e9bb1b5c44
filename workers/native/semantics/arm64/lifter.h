#pragma once

#include "workers/native/semantics/arm64/statement.h"
#include "workers/native/semantics/assembly.h"
#include "workers/native/semantics/flags.h"
#include "workers/native/semantics/lanes.h"
#include "workers/native/semantics/rules.h"

namespace rea::native::arm64 {

using decompiler::Bits;
using decompiler::Builder;
using decompiler::Expressions;
using decompiler::Op;
using lanes::Lanes;
using lanes::Sign;

class Lifter;

// A statement with the rule that lifts it.
struct Decoded : Statement {
  Rules<Lifter>::Rule rule;
};

// The instruction at hand, and access to its operands.
class Lifter : public Expressions {
 public:
  Lifter(Builder& to, const Decoded& what, Flags& pending, AssemblyReader& reader, std::string_view bytes,
         Address where)
      : Expressions(to.function()),
        builder(to),
        statement(what),
        flags(pending),
        here(where),
        reader_(reader),
        bytes_(bytes) {}

  Builder& builder;
  const Decoded& statement;
  Flags& flags;
  const Address here;
  Transfer transfer{.size = 4};

  const Operand& operator[](unsigned index) const { return statement.operands[index]; }
  [[nodiscard]] const Operand& last() const { return statement.operands[statement.count - 1U]; }
  // Of the first operand, or of one of its lanes.
  [[nodiscard]] unsigned width() const { return (*this)[0].width; }
  [[nodiscard]] unsigned variant() const { return statement.rule.variant; }
  [[nodiscard]] unsigned number(unsigned index) const { return static_cast<unsigned>((*this)[index].value); }
  [[nodiscard]] Address target() const { return here + static_cast<Address>(last().value); }

  // A register, or its one lane, without its modifier.
  Node* read(const Operand& operand);
  Node* read(unsigned index) { return read((*this)[index]); }
  // A register or an immediate, after its shift or extension.
  Node* read_modified(const Operand& operand, unsigned width);
  // The rest of the register is cleared, unless the operand is one lane.
  void write(const Operand& operand, Node* value);
  void write(unsigned index, Node* value) { write((*this)[index], value); }

  Lanes read_lanes(const Operand& vector) { return lanes::split(*this, read(vector), vector.width); }
  // As many lanes as the first operand has. An immediate or one lane is repeated.
  Lanes read_like_first(const Operand& operand);
  void write_lanes(const Lanes& values) { write(0, pack(values)); }

  // By its number in the encoding.
  Node* condition(unsigned code);
  Node* flags_word();
  void set_flags_from(Node* flags_word);

  // These lift the instruction as one without semantics.
  void intrinsic();
  void intrinsic(const Accesses& accesses);

 private:
  AssemblyReader& reader_;
  std::string_view bytes_;
};

// The same mnemonic can have a rule in each.
struct RuleSets {
  Rules<Lifter> general;
  Rules<Lifter> vector;  // if any operand is a vector or a floating-point register
  Rules<Lifter> named;   // if any operand is a name
};

void add_arithmetic_rules(Rules<Lifter>& rules);
void add_bit_rules(Rules<Lifter>& rules);
void add_control_rules(Rules<Lifter>& rules);
void add_memory_rules(RuleSets& rules);
void add_system_rules(RuleSets& rules);
void add_float_rules(Rules<Lifter>& rules);
void add_vector_move_rules(Rules<Lifter>& rules);
void add_vector_integer_rules(Rules<Lifter>& rules);
void add_vector_resizing_rules(Rules<Lifter>& rules);

// Sets the flags as `compare` does if the last operand's condition holds, else to the third operand.
void compare_conditionally(Lifter& x, void (*compare)(Lifter&));

void change_lanes(Lifter& x, lanes::Unary operation);
void combine_lanes(Lifter& x, lanes::Binary operation);
// Pairs of the sources' lanes, and pairs of those, until there are as many as the first operand has.
void combine_neighbours(Lifter& x, lanes::Binary operation);

// Writes the lower half of the first operand, or its upper half if the mnemonic ends with 2.
void write_narrowed(Lifter& x, const Lanes& values);
// The upper half of a vector's lanes if the mnemonic ends with 2, and as many as the first operand has.
Lanes read_for_widening(Lifter& x, const Operand& operand);

std::unique_ptr<Semantics> semantics();

}  // namespace rea::native::arm64
