#include "workers/decompiler/c/text.h"

#include <fmt/core.h>

#include <cmath>

#include "workers/decompiler/ir/evaluate.h"

namespace rea::decompiler::c {
namespace {

std::string escaped(unsigned char letter, char quote) {
  constexpr std::string_view special = "\n\t\r\\";
  if (const std::size_t index = special.find(static_cast<char>(letter)); index != std::string_view::npos)
    return {'\\', "ntr\\"[index]};
  if (letter == quote) return {'\\', quote};
  // Octal, because a hexadecimal escape would swallow a digit that follows.
  return letter >= ' ' && letter < 0x7f ? std::string(1, static_cast<char>(letter))
                                        : fmt::format("\\{:03o}", letter);
}

bool reads_better_in_hex(std::uint64_t value, Notation notation) {
  if (notation == Notation::mask) return value > 9;
  return value >= 4096 && value % 1000 != 0 &&
         (value % 256 == 0 || value % 256 == 255 || value > 2'000'000'000);
}

}  // namespace

Text exact(std::string code, const Type* type, Precedence precedence) {
  const bool is_integer = type->is_integer();
  return {std::move(code), type, precedence, is_integer && type->is_signed, is_integer && !type->is_signed};
}

Text binary(const Text& left, std::string_view op, const Text& right, Precedence precedence,
            const Type* type) {
  // Few readers know how the bitwise operators bind, or && among ||.
  const bool is_bitwise = precedence == Precedence::shift ||
                          (precedence >= Precedence::bit_and && precedence <= Precedence::bit_or);
  auto tighter = static_cast<Precedence>(static_cast<int>(precedence) - 1);
  if (is_bitwise) tighter = Precedence::prefix;
  if (precedence == Precedence::either) tighter = Precedence::bit_or;
  if (precedence == Precedence::equality) tighter = Precedence::shift;
  const bool chains =
      left.precedence == precedence && precedence != Precedence::order && precedence != Precedence::equality;
  const bool is_same_logic = right.precedence == precedence && precedence >= Precedence::both;
  Text text = exact(fmt::format("{} {} {}", chains ? left.code : left.within(tighter), op,
                                is_same_logic ? right.code : right.within(tighter)),
                    type, precedence);
  text.left = left.code;
  text.op = op;
  text.right = right.code;
  return text;
}

std::string string_literal(std::string_view text) {
  std::string code = "\"";
  for (const char letter : text)
    code += letter == '?' && code.back() == '?' ? "\\?" : escaped(static_cast<unsigned char>(letter), '"');
  return code + '"';
}

Text Conversions::cast(const Text& text, const Type* type) {
  return exact(fmt::format("({}){}", types.spell(type), text.within(Precedence::prefix)), type,
               Precedence::prefix);
}

Text Conversions::truth(std::string code, Precedence precedence) {
  return {std::move(code), types.integer(32, true), precedence, false, true};
}

Text Conversions::literal(Bits value, unsigned width, bool is_signed, Notation notation) {
  const bool has_top_bit = (value & sign_bit(width)) != 0;
  const Bits opposite = -value & mask_of(width);
  if (is_signed && has_top_bit && opposite <= (width == 64 ? Bits{1} << 48 : INT64_MAX)) {
    const auto size = static_cast<std::uint64_t>(opposite);
    const bool is_complement = notation == Notation::mask && size > 1;
    const std::uint64_t shown = is_complement ? size - 1 : size;
    const bool is_hex = reads_better_in_hex(shown, notation) && shown <= INT32_MAX;
    Text text = exact(fmt::format("{}{}", is_complement ? '~' : '-',
                                  is_hex ? fmt::format("{:#x}", shown) : std::to_string(shown)),
                      types.integer(shown <= INT32_MAX ? 32 : 64, true), Precedence::prefix);
    if (size == 1U << 31) text = exact("INT32_MIN", types.integer(32, true));
    text.is_literal = size != 1U << 31;
    return text;
  }
  if (is_signed && has_top_bit && width == 64)
    return value == sign_bit(64) ? exact("INT64_MIN", types.integer(64, true))
                                 : cast(literal(value, 64, false, Notation::mask), types.integer(64, true));
  const auto low = static_cast<std::uint64_t>(value);
  if (value > UINT64_MAX) {
    const Text wide =
        exact(fmt::format("((uint128_t){:#x} << 64 | {:#x})", static_cast<std::uint64_t>(value >> 64), low),
              types.integer(128, false));
    return is_signed ? cast(wide, types.integer(128, true)) : wide;
  }
  const bool is_hex = reads_better_in_hex(low, notation);
  const unsigned bits = low <= INT32_MAX || (is_hex && low <= UINT32_MAX) ? 32 : 64;
  Text text{is_hex ? fmt::format("{:#x}", low) : std::to_string(low),
            types.integer(bits, low < sign_bit(bits)),
            Precedence::postfix,
            !has_top_bit,
            true,
            true};
  if (!is_hex && low > INT64_MAX) text.code += 'U';
  if (notation == Notation::character &&
      ((low >= ' ' && low < 0x7f) || low == '\n' || low == '\t' || low == '\r')) {
    text.code = "'" + escaped(static_cast<unsigned char>(low), '\'') + "'";
    text.is_literal = false;
  }
  return text;
}

std::optional<Text> Conversions::float_literal(Bits value, unsigned width) {
  const long double number = float_value(value, width);
  if (!std::isfinite(number) || float_bits(number, width) != value) return std::nullopt;
  std::string code = width == 32   ? fmt::format("{}", static_cast<float>(number))
                     : width == 64 ? fmt::format("{}", static_cast<double>(number))
                                   : fmt::format("{}", number);
  if (code.find_first_of(".e") == std::string::npos) code += ".0";
  code += width == 32 ? "f" : width == 80 ? "L" : "";
  return exact(std::move(code), types.floating(width),
               std::signbit(number) ? Precedence::prefix : Precedence::postfix);
}

const Type* Conversions::promoted(const Type* type) {
  return type->width < 32 ? types.integer(32, true) : type;
}

const Type* Conversions::common(const Type* left, const Type* right) {
  left = promoted(left);
  right = promoted(right);
  if (left->width != right->width) return left->width > right->width ? left : right;
  return left->is_signed ? right : left;
}

Text Conversions::widened(Text text, unsigned width) {
  if (promoted(text.type)->width >= width) return text;
  const Type* type = types.integer(width, promoted(text.type)->is_signed);
  if (text.is_literal && width == 64) {
    text.code += types.word() == 64 ? "L" : "LL";
    text.type = types.integer(64, true);
    return text;
  }
  Text wide = cast(text, type);
  wide.is_signed_value = text.is_signed_value;
  wide.is_unsigned_value = text.is_unsigned_value;
  return wide;
}

Text Conversions::read_as(Text text, unsigned width, bool is_signed) {
  if (is_signed ? text.is_signed_value : text.is_unsigned_value) return text;
  return cast(text, types.integer(width, is_signed));
}

Text Conversions::wrapping(Op op, Text left, Text right, unsigned width) {
  if (common(left.type, right.type)->width < width) {
    Text& chosen = right.is_literal && width == 64 ? right : left;
    chosen = widened(chosen, width);
  }
  const Type* type = common(left.type, right.type);
  static const std::map<Op, std::pair<std::string_view, Precedence>> operators = {
      {Op::add, {"+", Precedence::sum}},       {Op::sub, {"-", Precedence::sum}},
      {Op::mul, {"*", Precedence::product}},   {Op::bit_and, {"&", Precedence::bit_and}},
      {Op::bit_or, {"|", Precedence::bit_or}}, {Op::bit_xor, {"^", Precedence::bit_xor}}};
  const auto [symbol, precedence] = operators.at(op);
  Text text = binary(left, symbol, right, precedence, type);
  const auto is_natural = [](const Text& side) { return side.is_unsigned_value && side.is_signed_value; };
  if (type->width > width) {
    text.is_signed_value =
        op >= Op::bit_and && left.is_signed_value && right.is_signed_value && type->is_signed;
    text.is_unsigned_value = op >= Op::bit_and && left.is_unsigned_value && right.is_unsigned_value;
    text.is_unsigned_value |= op == Op::bit_and && (left.is_unsigned_value || right.is_unsigned_value);
  }
  if (op == Op::bit_and && (is_natural(left) || is_natural(right)))
    text.is_signed_value = text.is_unsigned_value = true;
  return text;
}

void Conversions::make_comparable(Text& left, Text& right, unsigned width, bool is_signed) {
  const Type* type = common(left.type, right.type);
  if (!is_signed && type->width == width && !type->is_signed) return;
  // Converting one side converts the other.
  if (!is_signed && width >= 32 && type->width <= width &&
      !(left.is_unsigned_value && right.is_unsigned_value)) {
    Text& chosen = left.is_literal || (left.is_unsigned_value && !right.is_literal) ? right : left;
    chosen = cast(chosen, types.integer(width, false));
    return;
  }
  left = read_as(left, width, is_signed);
  right = read_as(right, width, is_signed);
  if (!is_signed || (left.is_unsigned_value && right.is_unsigned_value)) return;
  for (Text* side : {&left, &right}) {
    if (!common(left.type, right.type)->is_signed && !promoted(side->type)->is_signed)
      *side = cast(*side, types.integer(width, true));
  }
}

}  // namespace rea::decompiler::c
