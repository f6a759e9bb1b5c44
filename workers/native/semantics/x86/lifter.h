#pragma once

#include "workers/native/semantics/assembly.h"
#include "workers/native/semantics/flags.h"
#include "workers/native/semantics/lanes.h"
#include "workers/native/semantics/rules.h"
#include "workers/native/semantics/x86/statement.h"

namespace rea::native::x86 {

using decompiler::Bits;
using decompiler::Builder;
using decompiler::Expressions;
using decompiler::Op;
using lanes::Lanes;
using lanes::Sign;

inline constexpr Variable x87_control{first_flag + flag_count, 16};
inline constexpr Variable x87_status{first_flag + flag_count + 1, 16};

// Apart from x87's registers, though the processor lays one set over the other.
constexpr Variable mmx_register(unsigned number) {
  return {variable_count - 8 + number, 64};
}

// What is known only until the end of the block.
struct BlockState {
  bool goes_backwards = false;  // the direction flag
  Node* x87_left = nullptr;     // of the last comparison that set x87's status word
  Node* x87_right = nullptr;
  Node* x87_codes = nullptr;  // what ah holds after `fnstsw ax`
};

class Lifter;

// A statement with the rule that lifts it.
struct Decoded : Statement {
  Rules<Lifter>::Rule rule;
  bool is_vex = false;
  bool has_size_prefix = false;
  bool has_address_prefix = false;
};

// The instruction at hand, and access to its operands.
class Lifter : public Expressions {
 public:
  Lifter(Builder& to, const Decoded& what, Flags& pending, BlockState& known, const AssemblyReader& reader,
         unsigned word_width)
      : Expressions(to.function()),
        builder(to),
        statement(what),
        flags(pending),
        state(known),
        word(word_width),
        reader_(reader) {}

  Builder& builder;
  const Decoded& statement;
  Flags& flags;
  BlockState& state;
  const unsigned word;  // the width of a register and of an address
  Address next = 0;
  std::string_view following;  // the bytes from there on
  Transfer transfer;

  const Operand& operator[](unsigned index) const { return statement.operands[index]; }
  [[nodiscard]] const Operand& last() const { return statement.operands[statement.count - 1U]; }
  // SSE's destination is also its first source; AVX names one apart.
  [[nodiscard]] const Operand& source(unsigned index) const {
    return (*this)[index + (statement.is_vex ? 1 : 0)];
  }
  [[nodiscard]] unsigned width() const { return (*this)[0].width; }
  [[nodiscard]] unsigned variant() const { return statement.rule.variant; }
  [[nodiscard]] unsigned control_byte() const { return static_cast<std::uint8_t>(last().value); }
  // Of an integer lane, by the b, w, d or q that ends the mnemonic.
  [[nodiscard]] unsigned lane_width() const;

  // Without its segment, and in `width` bits.
  Node* offset_of(const Operand& memory, unsigned width);
  Node* address_of(const Operand& memory);

  // At most 128 bits. An immediate is as wide as the first operand.
  Node* read(const Operand& operand);
  Node* read(unsigned index) { return read((*this)[index]); }
  Node* read_low(const Operand& operand, unsigned width);
  // A value that is narrower than an xmm register is extended with zeros.
  void write(const Operand& operand, Node* value);
  void write(unsigned index, Node* value) { write((*this)[index], value); }

  Lanes read_lanes(const Operand& operand, unsigned lane_width);
  void write_lanes(const Operand& operand, const Lanes& values);
  // To the first operand, whose other lanes come from the first source.
  void write_low(Node* value) { write(0, insert(read(source(0)), value)); }

  // Writes what `compute(a, b, number)` makes of the sources' lanes in each block of 128 bits: AVX repeats
  // most of SSE's instructions for the upper half of a register.
  template <class Compute>
  void for_each_block(unsigned lane_width, Compute compute) {
    const Lanes a = read_lanes(source(0), 128);
    const Lanes b = read_lanes(source(1), 128);
    Lanes result;
    for (unsigned number = 0; number < a.size(); ++number) {
      const Lanes left = lanes::split(*this, a[number], lane_width);
      result.push_back(pack(compute(left, lanes::split(*this, b[number], lane_width), number)));
    }
    write_lanes((*this)[0], result);
  }

  // Applies add, sub or a bitwise operation to the operand, atomically under a lock prefix, and returns what
  // it held before.
  Node* modify(const Operand& operand, Op op, Node* value);
  Node* modify_at(Node* place, Op op, Node* value);

  void push(Node* value);
  Node* pop(unsigned width);

  // By its number in the encoding of jcc.
  Node* condition(unsigned code);
  Node* flags_word(unsigned width);
  // A byte has no room for `overflow`.
  void set_flags_from(Node* flags_word, Node* overflow = nullptr);
  // As ucomisd does.
  void compare_floats(Node* a, Node* b);

  // These lift the instruction as one without semantics.
  void intrinsic() { intrinsic(reader_.accesses()); }
  void intrinsic(const Accesses& accesses);

 private:
  const AssemblyReader& reader_;
};

inline constexpr std::string_view condition_names = "{o,no,b,ae,e,ne,be,a,s,ns,p,np,l,ge,le,g}";

void add_move_rules(Rules<Lifter>& rules);
void add_arithmetic_rules(Rules<Lifter>& rules);
void add_bit_rules(Rules<Lifter>& rules);
void add_control_rules(Rules<Lifter>& rules);
void add_string_rules(Rules<Lifter>& rules);
void add_system_rules(Rules<Lifter>& rules);
void add_x87_rules(Rules<Lifter>& rules);
// Under their SSE names, unless only AVX has them.
void add_vector_move_rules(Rules<Lifter>& rules);
void add_vector_shuffle_rules(Rules<Lifter>& rules);
void add_vector_integer_rules(Rules<Lifter>& rules);
void add_vector_float_rules(Rules<Lifter>& rules);

// The x87 comparison that `fnstsw ax` reported, in the flags that `test ah, mask` would set.
void test_x87_codes(Lifter& x, unsigned mask);

std::unique_ptr<Semantics> semantics_for(Machine machine);

}  // namespace rea::native::x86
