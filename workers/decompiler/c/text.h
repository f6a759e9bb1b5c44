#pragma once

// Pieces of C, and the rules by which C converts integers. A piece of an integer type stands for a value of
// the IR if the two are equal modulo the value's width, so a cast is needed only where the number itself
// matters.

#include <optional>
#include <string>
#include <string_view>

#include "workers/decompiler/c/type.h"
#include "workers/decompiler/ir/node.h"
#include "workers/decompiler/precedence.h"

namespace rea::decompiler::c {

struct Text {
  std::string code;
  const Type* type = nullptr;
  Precedence precedence = Precedence::postfix;
  // Whether the number is the value read as signed, and as unsigned.
  bool is_signed_value = false;
  bool is_unsigned_value = false;
  bool is_literal = false;

  // Of `left op right`, for a compound assignment.
  std::string left;
  std::string_view op;
  std::string right;

  [[nodiscard]] std::string within(Precedence loosest) const { return as_operand(code, precedence, loosest); }
};

// Something whose type is as wide as its value.
Text exact(std::string code, const Type* type, Precedence precedence = Precedence::postfix);
Text binary(const Text& left, std::string_view op, const Text& right, Precedence precedence,
            const Type* type);

enum class Notation : std::uint8_t { number, mask, character };

std::string string_literal(std::string_view text);

class Conversions {
 public:
  explicit Conversions(Types& table) : types(table) {}

  Types& types;

  Text cast(const Text& text, const Type* type);
  Text literal(Bits value, unsigned width, bool is_signed, Notation notation = Notation::number);
  // Nothing for a NaN or an infinity.
  std::optional<Text> float_literal(Bits value, unsigned width);
  Text truth(std::string code, Precedence precedence);

  // The type that C computes in.
  const Type* promoted(const Type* type);
  const Type* common(const Type* left, const Type* right);

  // The same number, in a type at least this wide.
  Text widened(Text text, unsigned width);
  // The number that the value is when read that way.
  Text read_as(Text text, unsigned width, bool is_signed);
  // Addition, subtraction, multiplication and the bitwise operations.
  Text wrapping(Op op, Text left, Text right, unsigned width);
  // Makes both exact, and such that C will not convert either to another number.
  void make_comparable(Text& left, Text& right, unsigned width, bool is_signed);
};

}  // namespace rea::decompiler::c
