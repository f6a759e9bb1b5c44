#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace rea::native::arm64 {

inline constexpr std::uint8_t stack_pointer = 31;
inline constexpr std::uint8_t zero_register = 32;
inline constexpr std::uint8_t absent = 0xff;

// What is done to a register or an immediate before it is used.
enum class Modifier : std::uint8_t {
  lsl,
  lsr,
  asr,
  ror,
  msl,
  uxtb,
  uxth,
  uxtw,
  uxtx,
  sxtb,
  sxth,
  sxtw,
  sxtx
};

struct Operand {
  enum class Kind : std::uint8_t {
    none,
    general,
    vector,  // or a floating-point register, which is a vector of one lane
    immediate,
    real,  // `value` has the bits of a double
    memory,
    condition,  // `value` is its number in the encoding
    name,       // of a system register, an option, or one of SVE's registers
  };

  Kind kind = Kind::none;
  std::uint8_t number = absent;  // of a register, or of memory's base
  std::uint8_t width = 0;        // of a general register, of one lane, or of memory's index
  std::uint8_t lane_count = 1;
  std::uint8_t lane = absent;       // the one lane that is meant
  std::uint8_t register_count = 1;  // of a list
  std::uint8_t index = absent;
  Modifier modifier = Modifier::lsl;
  std::uint8_t amount = 0;
  bool writes_back = false;  // before the access
  std::int64_t value = 0;    // an immediate or an offset

  [[nodiscard]] bool is_general() const { return kind == Kind::general; }
  [[nodiscard]] bool is_vector() const { return kind == Kind::vector; }
  [[nodiscard]] bool is_immediate() const { return kind == Kind::immediate; }
  [[nodiscard]] bool is_memory() const { return kind == Kind::memory; }
  [[nodiscard]] bool is_one_lane() const { return lane != absent; }
  [[nodiscard]] unsigned total_width() const { return unsigned{width} * lane_count; }
};

constexpr Operand general(unsigned number, unsigned width) {
  return {Operand::Kind::general, static_cast<std::uint8_t>(number), static_cast<std::uint8_t>(width)};
}

// One instruction, by its preferred alias.
struct Statement {
  std::string mnemonic;
  std::string names;  // the operands of that kind, as the end of an identifier
  std::array<Operand, 6> operands;
  std::uint8_t count = 0;
};

void parse(std::string_view text, Statement& statement);

Operand parse_register(std::string_view name);

}  // namespace rea::native::arm64
