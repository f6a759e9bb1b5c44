#pragma once

#include <cstdint>
#include <string>

namespace rea::decompiler {

// Of the operators of C, which Java ranks alike. The first binds most tightly.
enum class Precedence : std::uint8_t {
  postfix,
  prefix,
  product,
  sum,
  shift,
  order,
  equality,
  bit_and,
  bit_xor,
  bit_or,
  both,
  either,
  choice,
  assignment,
};

// In parentheses, unless it binds at least as tightly as `loosest`.
inline std::string as_operand(const std::string& code, Precedence own, Precedence loosest) {
  return own <= loosest ? code : "(" + code + ")";
}

}  // namespace rea::decompiler
