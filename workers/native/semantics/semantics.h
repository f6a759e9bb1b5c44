#pragma once

// What machine instructions mean, in the decompiler's IR.

#include <memory>
#include <optional>
#include <string_view>

#include "workers/decompiler/ir/builder.h"
#include "workers/native/image.h"
#include "workers/native/machine/instruction.h"

namespace rea::native {

using decompiler::Node;
using decompiler::Variable;

// Registers as variables, each by the number that the machine's encoding gives it. On x86-64 that is rax,
// rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8; on arm64, 31 is sp.
constexpr Variable general_register(unsigned number, unsigned width) {
  return {number, width};
}
// xmm or v. The upper half of a ymm register is the variable 16 further on.
constexpr Variable vector_register(unsigned number) {
  return {32 + number, 128};
}
// From the top of x87's stack, so a push or a pop moves them all.
constexpr Variable x87_register(unsigned depth) {
  return {64 + depth, 80};
}
// Flags and other state, which no calling convention passes, are numbered from here up to `variable_count`.
inline constexpr unsigned first_flag = 72;
inline constexpr unsigned variable_count = 96;

// Where control goes after an instruction. A call pushes no return address and sets no link register, and a
// return pops none: those belong to the calling convention.
struct Transfer {
  std::uint8_t size = 0;
  Flow flow = Flow::next;
  Address target = 0;     // of a direct call, jump or branch
  Node* value = nullptr;  // the condition on which a branch is taken, or an indirect target
  unsigned popped = 0;    // bytes of arguments, by `ret n`
};

// One for each instruction set, and for each thread.
class Semantics {
 public:
  virtual ~Semantics() = default;

  // First for each function, in its entry block. Sets what every calling convention fixes: how x87 rounds.
  virtual void start(decompiler::Builder& builder) = 0;

  // Adds what the instruction does to the builder's block. One without semantics becomes an intrinsic that
  // takes all that it reads and gives all that it writes. Nothing if `bytes` are no instruction.
  virtual std::optional<Transfer> lift(decompiler::Builder& builder, Address address,
                                       std::string_view bytes) = 0;

  // After the last instruction of a block, and before a call, so that flags may be worked out late.
  virtual void flush(decompiler::Builder& builder) = 0;
};

// Null for a machine that has none.
std::unique_ptr<Semantics> make_semantics(Machine machine);

}  // namespace rea::native
