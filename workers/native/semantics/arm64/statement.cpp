#include "workers/native/semantics/arm64/statement.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>

#include "workers/native/semantics/assembly.h"

namespace rea::native::arm64 {
namespace {

constexpr Operand named{Operand::Kind::name};

std::uint8_t width_of_letter(char letter) {
  const std::size_t size = std::string_view("bhsdq").find(letter);
  return size == std::string_view::npos ? 0 : static_cast<std::uint8_t>(8U << size);
}

// Such as "[3]", or nothing.
std::uint8_t parse_lane(std::string_view text) {
  take_until(text, "[");
  return number_after(take_until(text, "]"), "", 16).value_or(absent);
}

// Such as "v1.4s" and "v1.s[3]".
Operand parse_vector(std::string_view text) {
  const auto number = number_after(take_until(text, "."), "v", 32);
  const std::string_view shape = text.substr(0, text.find('['));
  if (!number || shape.empty() || width_of_letter(shape.back()) == 0) return named;
  return {.kind = Operand::Kind::vector,
          .number = *number,
          .width = width_of_letter(shape.back()),
          .lane_count = number_after(shape.substr(0, shape.size() - 1), "", 17).value_or(1),
          .lane = parse_lane(text)};
}

// Such as "{ v0.4s, v1.4s }" and "{ v0.s }[1]".
Operand parse_list(std::string_view text) {
  const auto count = static_cast<std::uint8_t>(std::ranges::count(text, ',') + 1);
  take_prefix(text, "{ ");
  Operand list = parse_vector(text.substr(0, text.find_first_of(", ")));
  list.register_count = count;
  list.lane = parse_lane(text);
  return list;
}

// Such as "lsl #3" and "sxtw".
bool add_modifier(std::string_view text, Operand& operand) {
  const auto modifier = place_among(take_until(text, " "), {"lsl", "lsr", "asr", "ror", "msl", "uxtb", "uxth",
                                                            "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"});
  if (!modifier) return false;
  operand.modifier = static_cast<Modifier>(*modifier);
  operand.amount = number_after(text, "#", 64).value_or(0);
  return true;
}

Operand parse_number(std::string_view text) {
  if (const auto number = parse_integer(text)) return {.kind = Operand::Kind::immediate, .value = *number};
  double real = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), real).ec != std::errc()) return named;
  return {.kind = Operand::Kind::real, .value = std::bit_cast<std::int64_t>(real)};
}

// Such as "[x0, w1, sxtw #2]" and "[sp, #-16]!".
Operand parse_memory(std::string_view text) {
  Operand memory{.kind = Operand::Kind::memory, .writes_back = text.ends_with('!')};
  take_prefix(text, "[");
  text = take_until(text, "]");
  const Operand base = parse_register(take_until(text, ", "));
  if (!base.is_general()) return named;
  memory.number = base.number;
  if (text.empty()) return memory;
  std::string_view second = take_until(text, ", ");
  const Operand offset = take_prefix(second, "#") ? parse_number(second) : parse_register(second);
  if (!offset.is_general() && !offset.is_immediate()) return named;
  memory.value = offset.value;
  memory.index = offset.number;
  memory.width = offset.width;
  return text.empty() || add_modifier(text, memory) ? memory : named;
}

std::optional<unsigned> condition_named(std::string_view text) {
  return place_among(
      text, {"eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al", "nv"});
}

Operand parse_operand(std::string_view text) {
  if (take_prefix(text, "#")) return parse_number(text);
  if (text.starts_with('[')) return parse_memory(text);
  if (text.starts_with('{')) return parse_list(text);
  if (const auto code = condition_named(text)) return {.kind = Operand::Kind::condition, .value = *code};
  return parse_register(text);
}

// Commas inside brackets and braces separate no operands.
std::string_view take_operand(std::string_view& text) {
  const std::size_t closed = text.starts_with('[')   ? text.find(']')
                             : text.starts_with('{') ? text.find('}')
                                                     : 0;
  const std::string_view operand = text.substr(0, text.find(',', closed));
  text.remove_prefix(std::min(text.size(), operand.size() + 2));
  return operand;
}

void append_as_identifier(std::string& out, std::string_view text) {
  out += '_';
  for (const unsigned char letter : text) {
    if (std::isalnum(letter) != 0) {
      out += static_cast<char>(std::tolower(letter));
    } else if (letter == '-') {
      out += "minus";
    } else if (!out.ends_with('_')) {
      out += '_';
    }
  }
  if (out.ends_with('_')) out.pop_back();
}

}  // namespace

Operand parse_register(std::string_view name) {
  if (name.size() < 2) return named;
  if (name[0] == 'x' || name[0] == 'w') {
    const unsigned width = name[0] == 'x' ? 64 : 32;
    if (const auto number = number_after(name.substr(1), "", 31)) return general(*number, width);
    if (name.substr(1) == "zr") return general(zero_register, width);
  }
  if (name == "sp" || name == "wsp") return general(stack_pointer, name == "sp" ? 64 : 32);
  if (name == "fp" || name == "lr") return general(name == "fp" ? 29 : 30, 64);
  if (name[0] == 'v') return parse_vector(name);
  const auto number = number_after(name.substr(1), "", 32);
  if (!number || width_of_letter(name[0]) == 0) return named;
  return {Operand::Kind::vector, *number, width_of_letter(name[0])};
}

void parse(std::string_view text, Statement& statement) {
  statement.mnemonic = take_until(text, " ");
  while (!text.empty() && statement.count < statement.operands.size()) {
    const std::string_view part = take_operand(text);
    if (statement.count > 0 && add_modifier(part, statement.operands[statement.count - 1U])) continue;
    const Operand& operand = statement.operands[statement.count++] = parse_operand(part);
    if (operand.kind == Operand::Kind::name) append_as_identifier(statement.names, part);
  }
}

}  // namespace rea::native::arm64
