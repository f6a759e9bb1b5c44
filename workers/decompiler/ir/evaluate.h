#pragma once

#include <array>
#include <optional>

#include "workers/decompiler/ir/node.h"

namespace rea::decompiler {

// A pure operation, apart from its operands.
struct Operation {
  Op op = Op::undefined;
  unsigned width = 0;
  unsigned operand_width = 0;  // of the first
  Bits constant = 0;
};

// What each operation means. Nothing if it is a leaf or an effect, or is undefined for these operands.
std::optional<Bits> evaluate(const Operation& operation, const std::array<Bits, 3>& operands);

// Of 32, 64 or 80 bits.
long double float_value(Bits value, unsigned width);
Bits float_bits(long double value, unsigned width);

}  // namespace rea::decompiler
