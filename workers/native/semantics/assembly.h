#pragma once

// Instructions as text. LLVM's operand lists leave out implied registers, sizes and aliases, and differ from
// opcode to opcode; what it prints has them all, as the processor's manual does.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/native/image.h"

namespace rea::native {

struct Disassembler;

// What LLVM knows of an instruction that has no semantics here. Registers are named in lower case.
struct Accesses {
  std::vector<std::string> reads;
  std::vector<std::string> address_reads;  // in x86's memory operand
  std::vector<std::string> writes;
  bool may_store = false;
};

class AssemblyReader {
 public:
  explicit AssemblyReader(Machine machine);
  ~AssemblyReader();

  // The size of the instruction with which `bytes` start, or 0.
  std::size_t decode(std::string_view bytes);

  // These are about the last one decoded. Addresses in the text are relative to the instruction.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] Accesses accesses() const;

 private:
  std::unique_ptr<Disassembler> llvm_;
};

// Removes `prefix` from `text`, if it is there.
inline bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Removes and returns what precedes `separator`, or everything. The separator goes too.
std::string_view take_until(std::string_view& text, std::string_view separator);

std::optional<unsigned> place_among(std::string_view name, std::initializer_list<std::string_view> names);

// Decimal or 0x, with an optional minus, modulo 2^64.
std::optional<std::int64_t> parse_integer(std::string_view text);

// Of the 3 in "xmm3", if it is below `limit`.
std::optional<std::uint8_t> number_after(std::string_view text, std::string_view prefix, unsigned limit);

}  // namespace rea::native
