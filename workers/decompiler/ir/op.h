#pragma once

#include <cstdint>

namespace rea::decompiler {

// The operations of the IR. Values are bit patterns of 1, 8, 16, 32, 64, 80 or 128 bits; an operation says
// how it reads them. Operands are as wide as the result unless a comment says otherwise.
enum class Op : std::uint8_t {
  // Leaves. `constant` is the node's field of that name.
  constant,
  undefined,       // any bits: what the code may not rely on
  parameter,       // what variable number `constant` held at the entry
  address,         // of the place `constant` in the program
  symbol,          // the address of the function's name number `constant`, which another program defines
  local,           // the address of the object at offset `constant` from `frame`
  frame,           // the stack pointer at the entry
  thread_pointer,  // fs on x86-64, gs on x86, tpidr_el0 on arm64; `constant` is 1 for x86's other segment

  // Integers, which wrap. Division by zero and the quotient of the least number by -1 are undefined.
  add,
  sub,
  mul,
  udiv,  // `constant` tells apart those that may trap, so that none is shared with a path that guards it
  sdiv,
  urem,
  srem,
  bit_and,
  bit_or,
  bit_xor,
  shl,  // the amount may have any width, and must be below the value's
  lshr,
  ashr,
  rotl,  // by the amount modulo the width
  popcount,
  leading_zeros,  // the width, for 0
  trailing_zeros,
  byte_swap,
  bit_reverse,

  // One bit, from two operands of equal width.
  eq,
  ne,
  ult,
  ule,
  slt,
  sle,

  select,   // (one bit, if set, if clear)
  zext,     // to a greater width
  sext,     // likewise
  extract,  // the bits from number `constant` up, which is a multiple of the result's width
  concat,   // (low half, high half)

  // IEEE 754 in 32 and 64 bits and x87's format in 80, rounded to nearest. A NaN's payload is not kept.
  fadd,
  fsub,
  fmul,
  fdiv,
  fneg,
  fabs,
  fsqrt,
  fma,     // a * b + c, rounded once
  fmin,    // as C's: a NaN loses to a number
  fmax,    // likewise
  fround,  // to a whole number; `constant` is a Rounding
  feq,     // one bit. These three are false if either operand is a NaN.
  flt,
  fle,
  funordered,
  signed_to_float,  // these five convert between any two widths
  unsigned_to_float,
  float_to_signed,  // towards zero; `constant` is an Overflow
  float_to_unsigned,
  float_to_float,

  result,  // result number `constant` of its operand, which is a call or an intrinsic

  // The rest are effects: each has its place in a block.
  phi,        // an operand for each predecessor
  copy,       // (value)
  load,       // (address), little-endian
  store,      // (address, value)
  call,       // (target, arguments...); `constant` numbers its Callee
  intrinsic,  // (inputs...): an instruction without semantics; `constant` numbers its name
  allocate,   // (size): room on the stack

  move_bytes,  // (to, from, count), as memmove

  // Over `count` elements of `constant` bits each, in ascending order.
  copy_elements,    // (to, from, count)
  fill_elements,    // (to, value, count)
  find_element,     // (from, value, count): the index of the first that is equal, or count
  find_difference,  // (left, right, count): the index of the first pair that differs, or count

  // Each gives what memory held before.
  atomic_exchange,  // (address, value)
  atomic_add,
  atomic_and,
  atomic_or,
  atomic_xor,
  atomic_compare_exchange,  // (address, expected, value)
};

enum class Rounding : std::uint8_t { nearest_even, down, up, towards_zero, nearest_away };

// What becomes of a NaN, or of a number that the integer cannot hold.
enum class Overflow : std::uint8_t {
  least,     // the top bit alone, as on x86
  saturate,  // the nearest that it can hold, and 0 for a NaN
};

constexpr bool is_leaf(Op op) {
  return op <= Op::thread_pointer;
}

constexpr bool is_effect(Op op) {
  return op >= Op::phi;
}

constexpr bool is_comparison(Op op) {
  return (op >= Op::eq && op <= Op::sle) || (op >= Op::feq && op <= Op::funordered);
}

constexpr bool is_division(Op op) {
  return op >= Op::udiv && op <= Op::srem;
}

constexpr bool is_commutative(Op op) {
  return op == Op::add || op == Op::mul || (op >= Op::bit_and && op <= Op::bit_xor) || op == Op::eq ||
         op == Op::ne;
}

}  // namespace rea::decompiler
