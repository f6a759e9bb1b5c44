#pragma once

#include <cstdint>

#include "ipc/analysis.h"

namespace rea::native {

using analysis::Address;

// A general register by number, whatever width an instruction gives it.
using Register = std::uint8_t;
inline constexpr Register no_register = 0xff;

enum class Flow : std::uint8_t {
  next,
  call,
  jump,
  branch,  // jumps or goes on
  indirect_call,
  indirect_jump,
  exit,  // returns
  trap,
};

// The little of an instruction's meaning that is needed to follow addresses through registers.
// "The sum" is base + (index << shift) + value.
enum class Effect : std::uint8_t {
  none,
  constant,   // data = value
  high_half,  // data's upper 16 bits = value
  anchor,     // data = value, an address that only serves to reach others, such as a page
  sum,        // data = the sum
  advance,    // data += value, and an anchor stays one
  copy,       // data = base, or with no data, control goes to base
  load,       // data, if any, = `width` bytes at the sum
  store,      // `width` bytes at the sum = data, if any
  compare,    // base, or else memory at the sum, with `immediate`
};

// The unsigned conditions on which a branch is taken; they bound a jump table's index.
enum class Guard : std::uint8_t { none, above, above_or_equal, below, below_or_equal };

// One instruction in terms that all machines share.
struct Instruction {
  static constexpr std::uint8_t no_operand = 0xff;

  Address address = 0;
  std::uint64_t value = 0;  // the target of a direct call, jump or branch; else as the effect says
  std::uint64_t immediate = 0;
  std::uint32_t clobbered = 0;    // a bit for each register that it writes
  std::int32_t stack_growth = 0;  // in bytes; only on 32-bit x86, whose calls push their arguments
  std::uint8_t size = 0;
  Flow flow = Flow::next;
  Effect effect = Effect::none;
  Guard guard = Guard::none;
  Register data = no_register;
  Register second_data = no_register;  // of a pair, in the `width` bytes that follow
  Register base = no_register;
  Register index = no_register;
  std::uint8_t shift = 0;
  std::uint8_t width = 0;

  // Which operands hold `value` and `immediate`, if a name may be printed in their place.
  std::uint8_t value_operand = no_operand;
  std::uint8_t immediate_operand = no_operand;

  bool is_pc_relative : 1 = false;  // `value` already includes the program counter
  bool is_signed : 1 = false;       // what is loaded, or the index that is added
  bool is_padding : 1 = false;
  bool is_unlikely : 1 = false;       // compilers do not emit it, so this is probably data
  bool has_inline_table : 1 = false;  // Thumb's tbb and tbh

  [[nodiscard]] Address end() const { return address + size; }
  [[nodiscard]] bool is_direct_jump() const { return flow == Flow::jump || flow == Flow::branch; }
  [[nodiscard]] bool is_direct() const { return flow == Flow::call || is_direct_jump(); }
  [[nodiscard]] bool is_call() const { return flow == Flow::call || flow == Flow::indirect_call; }
  [[nodiscard]] bool falls_through() const { return flow == Flow::next || flow == Flow::branch || is_call(); }
};

}  // namespace rea::native
