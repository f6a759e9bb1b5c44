#include "workers/decompiler/ir/evaluate.h"

#include <bit>
#include <cmath>
#include <limits>

namespace rea::decompiler {
namespace {

constexpr int extended_bias = 16383;
constexpr unsigned extended_special = 0x7fff;

// The host's long double need not be x87's, so the fields are taken apart.
long double extended_value(Bits value) {
  const auto mantissa = static_cast<std::uint64_t>(value);
  const auto exponent = static_cast<unsigned>(value >> 64) & extended_special;
  long double size = std::ldexp(static_cast<long double>(mantissa),
                                static_cast<int>(std::max(exponent, 1U)) - extended_bias - 63);
  if (exponent == extended_special) size = mantissa << 1 == 0 ? HUGE_VALL : std::nanl("");
  return (value & sign_bit(80)) != 0 ? -size : size;
}

Bits extended_bits(long double value) {
  const Bits sign = std::signbit(value) ? sign_bit(80) : 0;
  if (value == 0) return sign;
  if (!std::isfinite(value))
    return sign | Bits{extended_special} << 64 | Bits{std::isnan(value) ? 3U : 2U} << 62;
  const int exponent = std::max(std::ilogb(value), 1 - extended_bias);
  const auto mantissa = static_cast<std::uint64_t>(std::ldexp(std::fabs(value), 63 - exponent));
  return sign | static_cast<Bits>(mantissa >> 63 != 0 ? exponent + extended_bias : 0) << 64 | mantissa;
}

template <class Float>
Float rounded(Float value, Rounding rounding) {
  switch (rounding) {
    case Rounding::down: return std::floor(value);
    case Rounding::up: return std::ceil(value);
    case Rounding::towards_zero: return std::trunc(value);
    case Rounding::nearest_away: return std::round(value);
    default: return std::nearbyint(value);
  }
}

// In the operation's own precision, since rounding twice can differ from rounding once.
template <class Float>
Bits float_arithmetic(const Operation& operation, const std::array<Bits, 3>& operands) {
  const auto read = [&](std::size_t index) {
    return static_cast<Float>(float_value(operands[index], operation.width));
  };
  const Float a = read(0);
  const Float b = read(1);
  const auto compute = [&]() -> Float {
    switch (operation.op) {
      case Op::fadd: return a + b;
      case Op::fsub: return a - b;
      case Op::fmul: return a * b;
      case Op::fdiv: return a / b;
      case Op::fsqrt: return std::sqrt(a);
      case Op::fma: return std::fma(a, b, read(2));
      case Op::fmin: return a == b && std::signbit(b) ? b : std::isnan(a) || b < a ? b : a;
      case Op::fmax: return a == b && !std::signbit(b) ? b : std::isnan(a) || b > a ? b : a;
      default: return rounded(a, static_cast<Rounding>(operation.constant));
    }
  };
  return float_bits(compute(), operation.width);
}

Bits float_to_integer(const Operation& operation, Bits operand) {
  const bool is_signed = operation.op == Op::float_to_signed;
  const long double value = std::trunc(float_value(operand, operation.operand_width));
  const long double limit = std::ldexp(1.0L, static_cast<int>(operation.width) - (is_signed ? 1 : 0));
  if (value < limit && value >= (is_signed ? -limit : 0))
    return is_signed ? static_cast<Bits>(static_cast<SignedBits>(value)) : static_cast<Bits>(value);
  if (static_cast<Overflow>(operation.constant) == Overflow::least) return sign_bit(operation.width);
  if (std::isnan(value)) return 0;
  if (value < 0) return is_signed ? sign_bit(operation.width) : 0;
  return mask_of(operation.width - (is_signed ? 1 : 0));
}

Bits evaluate_float(const Operation& operation, const std::array<Bits, 3>& operands) {
  const unsigned width = operation.width;
  const auto read = [&](std::size_t index) { return float_value(operands[index], operation.operand_width); };
  switch (operation.op) {
    case Op::fneg: return operands[0] ^ sign_bit(width);
    case Op::fabs: return operands[0] & ~sign_bit(width);
    case Op::feq: return read(0) == read(1);
    case Op::flt: return read(0) < read(1);
    case Op::fle: return read(0) <= read(1);
    case Op::funordered: return std::isunordered(read(0), read(1));
    case Op::signed_to_float:
      return float_bits(static_cast<long double>(as_signed(operands[0], operation.operand_width)), width);
    case Op::unsigned_to_float: return float_bits(static_cast<long double>(operands[0]), width);
    case Op::float_to_signed:
    case Op::float_to_unsigned: return float_to_integer(operation, operands[0]);
    case Op::float_to_float: return float_bits(read(0), width);
    default:
      if (width == 32) return float_arithmetic<float>(operation, operands);
      return width == 64 ? float_arithmetic<double>(operation, operands)
                         : float_arithmetic<long double>(operation, operands);
  }
}

// `value` with its groups of `group` bits in reverse order.
Bits reversed(Bits value, unsigned width, unsigned group) {
  Bits result = 0;
  for (unsigned at = 0; at < width; at += group) result = result << group | (value >> at & mask_of(group));
  return result;
}

Bits count_bits(Op op, Bits value, unsigned width) {
  const auto low = static_cast<std::uint64_t>(value);
  const auto high = static_cast<std::uint64_t>(value >> 64);
  if (op == Op::popcount) return std::popcount(low) + std::popcount(high);
  if (value == 0) return width;
  if (op == Op::trailing_zeros) return low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high);
  return width - bit_length(value);
}

std::optional<Bits> divide(Op op, Bits a, Bits b, unsigned width) {
  if (b == 0) return std::nullopt;
  if (op == Op::udiv || op == Op::urem) return op == Op::udiv ? a / b : a % b;
  if (a == sign_bit(width) && b == mask_of(width)) return std::nullopt;
  const SignedBits left = as_signed(a, width);
  const SignedBits right = as_signed(b, width);
  return op == Op::sdiv ? left / right : left % right;
}

std::optional<Bits> evaluate_integer(const Operation& operation, const std::array<Bits, 3>& operands) {
  const auto& [a, b, c] = operands;
  const unsigned width = operation.operand_width;
  const Op op = operation.op;
  if (is_division(op)) return divide(op, a, b, width);
  if (op >= Op::shl && op <= Op::ashr && b >= width) return std::nullopt;
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shl: return a << b;
    case Op::lshr: return a >> b;
    case Op::ashr: return as_signed(a, width) >> b;
    case Op::rotl: return b % width == 0 ? a : a << b % width | a >> (width - b % width);
    case Op::byte_swap: return reversed(a, width, 8);
    case Op::bit_reverse: return reversed(a, width, 1);
    case Op::eq: return a == b;
    case Op::ne: return a != b;
    case Op::ult: return a < b;
    case Op::ule: return a <= b;
    case Op::slt: return as_signed(a, width) < as_signed(b, width);
    case Op::sle: return as_signed(a, width) <= as_signed(b, width);
    case Op::select: return a != 0 ? b : c;
    case Op::zext: return a;
    case Op::sext: return as_signed(a, width);
    case Op::extract: return a >> operation.constant;
    case Op::concat: return a | b << width;
    default: return count_bits(op, a, width);
  }
}

}  // namespace

std::optional<Bits> evaluate(const Operation& operation, const std::array<Bits, 3>& operands) {
  if (is_leaf(operation.op) || operation.op >= Op::result) return std::nullopt;
  const std::optional<Bits> value =
      operation.op >= Op::fadd ? evaluate_float(operation, operands) : evaluate_integer(operation, operands);
  return value ? std::optional(*value & mask_of(operation.width)) : std::nullopt;
}

long double float_value(Bits value, unsigned width) {
  if (width == 32) return std::bit_cast<float>(static_cast<std::uint32_t>(value));
  return width == 64 ? std::bit_cast<double>(static_cast<std::uint64_t>(value)) : extended_value(value);
}

Bits float_bits(long double value, unsigned width) {
  if (width == 32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return width == 64 ? std::bit_cast<std::uint64_t>(static_cast<double>(value)) : extended_bits(value);
}

}  // namespace rea::decompiler
