#pragma once

#include <algorithm>

#include "workers/decompiler/ir/node.h"

namespace rea::decompiler {

// The zeros below the lowest bit that is set.
constexpr unsigned low_zeros(Bits value) {
  return value == 0 ? 128 : bit_length(value & -value) - 1;
}

// The bits of a pure node that may be set, given those of its operands.
template <class Of>
Bits possible_bits(const Node& node, Of of) {
  const Bits all = mask_of(node.width);
  if (node.is_constant()) return node.constant;
  if (node.operands.empty() || node.op >= Op::fadd) return all;
  const Bits a = of(node.operand(0));
  const Bits b = node.operands.size() > 1 ? of(node.operand(1)) : 0;
  const unsigned from = node.operand(0)->width;
  const bool may_be_negative = (a & sign_bit(from)) != 0;
  const bool has_amount = node.operands.size() > 1 && node.operand(1)->is_constant() && b < node.width;
  const auto between = [&](unsigned low, unsigned high) { return all & mask_of(high) & ~mask_of(low); };
  switch (node.op) {
    case Op::add: return (a & b) == 0 ? a | b : between(low_zeros(a | b), bit_length(a | b) + 1);
    case Op::sub: return between(low_zeros(a | b), node.width);
    case Op::mul: return between(low_zeros(a) + low_zeros(b), bit_length(a) + bit_length(b));
    case Op::udiv: return mask_of(bit_length(node.operand(1)->is_constant() && b != 0 ? a / b : a));
    case Op::urem: return mask_of(bit_length(std::min(a, b)));
    case Op::bit_and: return a & b;
    case Op::bit_or:
    case Op::bit_xor: return a | b;
    case Op::shl: return has_amount ? all & a << b : all;
    case Op::ashr:
      if (may_be_negative) return all;
      [[fallthrough]];
    case Op::lshr: return has_amount ? a >> b : mask_of(bit_length(a));
    case Op::popcount:
    case Op::leading_zeros:
    case Op::trailing_zeros: return mask_of(bit_length(node.width));
    case Op::select: return b | of(node.operand(2));
    case Op::zext: return a;
    case Op::sext: return may_be_negative ? a | (all & ~mask_of(from)) : a;
    case Op::extract: return all & a >> node.constant;
    case Op::concat: return a | b << from;
    default: return all;
  }
}

}  // namespace rea::decompiler
