#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace rea::native::x86 {

// In encoding order.
enum GeneralRegister : std::uint8_t { ax, cx, dx, bx, sp, bp, si, di, absent = 0xff };

struct Operand {
  enum class Kind : std::uint8_t {
    none,
    general,
    high_byte,  // ah and its like
    vector,
    mmx,
    x87,
    immediate,
    memory,
    scattered,  // memory with a vector for its index
    other,      // state that has no variable here, such as a segment or a mask register
  };
  enum class Segment : std::uint8_t { flat, fs, gs };

  Kind kind = Kind::none;
  std::uint8_t number = absent;  // of a register, or of memory's base
  std::uint16_t width = 0;       // in bits; 0 for an immediate, and for memory of no one size
  std::uint8_t index = absent;
  std::uint8_t scale = 1;
  std::uint8_t address_width = 0;  // of the base and index, if there is either
  Segment segment = Segment::flat;
  bool is_pc_relative = false;
  std::int64_t value = 0;  // an immediate or a displacement

  [[nodiscard]] bool is_memory() const { return kind == Kind::memory; }
  [[nodiscard]] bool is_immediate() const { return kind == Kind::immediate; }
  [[nodiscard]] bool is_vector() const { return kind == Kind::vector || kind == Kind::mmx; }
  [[nodiscard]] bool is_same_register(const Operand& other) const {
    return !is_memory() && !is_immediate() && kind == other.kind && number == other.number;
  }
};

constexpr Operand general(unsigned number, unsigned width) {
  return {Operand::Kind::general, static_cast<std::uint8_t>(number), static_cast<std::uint16_t>(width)};
}

inline constexpr Operand ah{Operand::Kind::high_byte, ax, 8};

enum class Repeat : std::uint8_t { once, while_equal, while_different };

// One instruction, with its operands in Intel's order.
struct Statement {
  std::string mnemonic;  // empty if there were only prefixes
  std::array<Operand, 5> operands;
  std::uint8_t count = 0;
  bool is_locked = false;
  Repeat repeat = Repeat::once;
};

// Adds what `text` says to `statement`, since LLVM gives some prefixes as instructions of their own.
void parse(std::string_view text, Statement& statement);

Operand parse_register(std::string_view name);

}  // namespace rea::native::x86
