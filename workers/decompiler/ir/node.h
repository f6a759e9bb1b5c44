#pragma once

#include <bit>
#include <boost/container/small_vector.hpp>
#include <cstdint>

#include "workers/decompiler/ir/op.h"

namespace rea::decompiler {

using Address = std::uint64_t;
using Bits = __uint128_t;
using SignedBits = __int128_t;

constexpr Bits mask_of(unsigned width) {
  return width >= 128 ? ~Bits{0} : (Bits{1} << width) - 1;
}

constexpr Bits sign_bit(unsigned width) {
  return Bits{1} << (width - 1);
}

constexpr SignedBits as_signed(Bits value, unsigned width) {
  return static_cast<SignedBits>(value << (128 - width)) >> (128 - width);
}

// How many bits it takes to write `value`.
constexpr unsigned bit_length(Bits value) {
  const auto high = static_cast<std::uint64_t>(value >> 64);
  return high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<std::uint64_t>(value));
}

constexpr bool is_power_of_two(Bits value) {
  return value != 0 && (value & (value - 1)) == 0;
}

struct Block;
struct Node;
using Operands = boost::container::small_vector<Node*, 3>;

// A value in SSA form. Effects lie in blocks. All else is pure and has no place: equal expressions are one
// node, and an expression that nothing uses is gone.
struct Node {
  Bits constant = 0;
  Bits possible = 0;  // the bits that may be set
  Op op = Op::undefined;
  std::uint8_t width = 0;       // in bits; 0 if there is no value, or several
  std::uint32_t id = 0;         // counts from 0 within its function
  Address origin = 0;           // the instruction that first made it
  Block* block = nullptr;       // of an effect
  Node* replacement = nullptr;  // takes its place at the next rewrite
  Node* simplest = nullptr;     // what the rules made of it
  Operands operands;

  [[nodiscard]] Node* operand(std::size_t index) const { return operands[index]; }
  [[nodiscard]] bool is_constant() const { return op == Op::constant; }
  [[nodiscard]] bool is(Bits value) const { return is_constant() && constant == (value & mask_of(width)); }
  [[nodiscard]] bool is_all_ones() const { return is(~Bits{0}); }
  [[nodiscard]] bool is_never_negative() const { return (possible & sign_bit(width)) == 0; }
  // Whether it is `wanted`, with a constant for its second operand.
  [[nodiscard]] bool is_by_constant(Op wanted) const { return op == wanted && operand(1)->is_constant(); }
  [[nodiscard]] bool is_negation() const { return op == Op::sub && operand(0)->is(0); }
  [[nodiscard]] bool is_complement() const { return op == Op::bit_xor && operand(1)->is_all_ones(); }
  [[nodiscard]] bool is_extension() const { return op == Op::zext || op == Op::sext; }
  [[nodiscard]] bool is_truncation() const { return op == Op::extract && constant == 0; }
  [[nodiscard]] std::uint64_t number() const { return static_cast<std::uint64_t>(constant); }
  [[nodiscard]] std::int64_t signed_number() const {
    return static_cast<std::int64_t>(as_signed(constant, width));
  }
};

}  // namespace rea::decompiler
