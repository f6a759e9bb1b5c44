#pragma once

#include <functional>
#include <optional>

#include "workers/decompiler/ir/function.h"

namespace rea::decompiler {

// What lay on the stack at the entry, `offset` bytes from `frame`, is the parameter with this number plus
// that.
inline constexpr std::uint32_t first_stack_parameter = 1024;
inline constexpr std::int64_t most_bytes_of_arguments = 1024;

struct StackRules {
  unsigned word = 64;               // bits
  std::int64_t first_argument = 0;  // its offset from `frame`
  Bits preserved = 0;               // the registers that a function saves for its caller
  bool returns_in_arguments = false;
  bool spills_after_arguments = false;  // its caller leaves room there for those that come in registers
  std::function<bool(const Node* address)> is_guard;  // whose copy nothing reads once its check is gone
};

// The offset of an address that is `frame` and a constant.
std::optional<std::int64_t> frame_offset(const Node* address);

struct Frame {
  // The offsets between which objects may lie.
  std::int64_t bottom = 0;
  std::int64_t top = 0;
  bool holds_parameters = false;  // as in code that was not optimised
  bool takes_further_arguments = false;
};

// Makes variables of the stack slots that no pointer can reach, and gives the rest `local` addresses. Those
// keep their layout, since where one object ends and the next starts is only a guess.
Frame promote_stack(Function& function, const StackRules& rules);

}  // namespace rea::decompiler
