#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "workers/native/image.h"
#include "workers/native/machine/instruction.h"

namespace rea::native {

// What to print in place of an instruction's `value` and `immediate`; empty keeps the number.
struct OperandNames {
  std::string_view value;
  std::string_view immediate;
};

// What the calling convention says about registers. The first two are bit masks.
struct Convention {
  std::uint32_t preserved = 0;     // across a call
  std::uint32_t stack = 0;         // the stack and frame pointers
  Register pushing = no_register;  // the one of them that `stack_growth` moves, if any does
};

// LLVM's disassembler for one instruction set. Each thread needs its own.
class Decoder {
 public:
  // `image.machine` must not be Machine::other.
  Decoder(const Image& image, bool is_thumb);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder();

  // `bytes` start at `address`. Nothing if they are no instruction.
  std::optional<Instruction> decode(Address address, std::string_view bytes);

  // Appends "mnemonic operand, operand", in Intel syntax on x86. `bytes` start at the instruction.
  void print(std::string& out, const Instruction& instruction, std::string_view bytes, OperandNames names);

  [[nodiscard]] Convention convention() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rea::native
