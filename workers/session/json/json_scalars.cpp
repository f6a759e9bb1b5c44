#include "workers/session/json/json_scalars.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "ipc/shared/text.h"

namespace rea::json_scalars {
namespace {

constexpr std::string_view short_escaped = "\"\\\b\t\n\f\r";
constexpr std::string_view short_escapes = "\"\\btnfr";
constexpr double largest_exact_integer = 9007199254740992.0;

bool is_plain(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return code >= 0x20 && code < 0x80 && byte != '"' && byte != '\\';
}

bool is_surrogate(char32_t code_point) {
  return code_point >= 0xd800 && code_point <= 0xdfff;
}

// is_plain for eight bytes at once: a subtraction borrows into a byte's top bit where the byte is
// below the subtrahend.
bool all_plain(std::uint64_t word) {
  constexpr std::uint64_t each = 0x0101010101010101;
  const std::uint64_t controls = word - (each * 0x20);
  const std::uint64_t quotes = (word ^ (each * '"')) - each;
  const std::uint64_t backslashes = (word ^ (each * '\\')) - each;
  return ((word | controls | quotes | backslashes) & (each * 0x80)) == 0;
}

char32_t next_character(std::string_view escaped, std::size_t& position) {
  if (escaped[position] != '\\') return next_code_point(escaped, position);
  const char kind = escaped[position + 1];
  position += 2;
  if (kind != 'u') return static_cast<char32_t>(short_escaped[short_escapes.find(kind)]);
  std::uint32_t unit = 0;
  const std::string_view digits = escaped.substr(position, 4);
  std::from_chars(digits.begin(), digits.end(), unit, 16);
  position += digits.size();
  return unit;
}

std::u16string code_units(std::string_view escaped) {
  std::u16string units;
  for (std::size_t position = 0; position < escaped.size();) {
    const char32_t code_point = next_character(escaped, position);
    if (code_point < 0x10000) {
      units += static_cast<char16_t>(code_point);
    } else {
      units += static_cast<char16_t>(0xd800 + ((code_point - 0x10000) >> 10));
      units += static_cast<char16_t>(0xdc00 + (code_point & 0x3ff));
    }
  }
  return units;
}

// ECMAScript's Number::toString for the positive number 0.DIGITS x 10^point.
void append_digits(std::string& out, std::string_view digits, int point) {
  constexpr int longest_plain = 21;
  constexpr int most_leading_zeros = 5;
  if (point > longest_plain || point < -most_leading_zeros) {
    out += digits.front();
    if (digits.size() > 1) out.append(".").append(digits.substr(1));
    out.append(point > 0 ? "e+" : "e").append(std::to_string(point - 1));
  } else if (point <= 0) {
    out.append("0.").append(static_cast<std::size_t>(-point), '0').append(digits);
  } else if (const auto whole = static_cast<std::size_t>(point); whole >= digits.size()) {
    out.append(digits).append(whole - digits.size(), '0');
  } else {
    out.append(digits.substr(0, whole)).append(".").append(digits.substr(whole));
  }
}

}  // namespace

std::size_t plain_prefix(std::string_view text) {
  std::size_t length = 0;
  for (std::uint64_t word = 0; length + sizeof word <= text.size(); length += sizeof word) {
    std::memcpy(&word, &text[length], sizeof word);
    if (!all_plain(word)) break;
  }
  if (std::uint64_t last = 0; length > 0 && length + sizeof last > text.size()) {
    std::memcpy(&last, &text[text.size() - sizeof last], sizeof last);
    if (all_plain(last)) return text.size();
  }
  while (length < text.size() && is_plain(text[length])) ++length;
  return length;
}

void append_character(std::string& out, char32_t code_point) {
  const std::size_t brief =
      code_point < 0x80 ? short_escaped.find(static_cast<char>(code_point)) : std::string_view::npos;
  if (brief != std::string_view::npos) {
    out += '\\';
    out += short_escapes[brief];
  } else if (code_point < 0x20 || is_surrogate(code_point)) {
    constexpr std::string_view hex = "0123456789abcdef";
    out += "\\u";
    for (int shift = 12; shift >= 0; shift -= 4) out += hex[(code_point >> shift) & 0xf];
  } else {
    append_utf8(out, code_point);
  }
}

[[gnu::flatten]] void append_string(std::string& out, std::string_view text) {
  out += '"';
  for (std::size_t position = 0; position < text.size();) {
    const std::size_t plain = plain_prefix(text.substr(position));
    out.append(text.data() + position, plain);
    position += plain;
    if (position < text.size()) append_character(out, next_code_point(text, position));
  }
  out += '"';
}

void append_number(std::string& out, double number) {
  if (!std::isfinite(number)) throw std::domain_error("JSON cannot hold an infinite number or NaN");
  std::array<char, 32> buffer{};
  if (std::abs(number) <= largest_exact_integer && number == std::trunc(number)) {
    const auto whole = static_cast<std::int64_t>(number);
    out.append(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), whole).ptr);
    return;
  }
  if (number < 0) out += '-';
  // The shortest digits that read back as the same double, as "d.ddde+xx".
  const auto end =
      std::to_chars(buffer.begin(), buffer.end(), std::abs(number), std::chars_format::scientific);
  std::string digits(buffer.data(), end.ptr);
  const std::size_t exponent_at = digits.find('e');
  const int exponent = std::stoi(digits.substr(exponent_at + 1));
  digits.resize(exponent_at);
  std::erase(digits, '.');
  append_digits(out, digits, exponent + 1);
}

std::size_t string_end(std::string_view text, std::size_t start) {
  for (std::size_t quote_at = text.find('"', start + 1); quote_at != std::string_view::npos;
       quote_at = text.find('"', quote_at + 1)) {
    std::size_t backslashes = 0;
    while (text[quote_at - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return quote_at + 1;
  }
  return text.size();
}

std::string unescape(std::string_view escaped) {
  std::string text;
  for (std::size_t position = 0; position < escaped.size();) {
    const std::size_t escape = std::min(escaped.find('\\', position), escaped.size());
    text.append(escaped, position, escape - position);
    position = escape;
    if (position == escaped.size()) break;
    const char32_t code_point = next_character(escaped, position);
    append_utf8(text, is_surrogate(code_point) ? U'\ufffd' : code_point);
  }
  return text;
}

bool key_less(std::string_view left, std::string_view right) {
  for (std::size_t index = 0; index < std::min(left.size(), right.size()); ++index) {
    if (!is_plain(left[index]) || !is_plain(right[index])) return code_units(left) < code_units(right);
    if (left[index] != right[index]) return left[index] < right[index];
  }
  return left.size() < right.size();
}

std::optional<std::string> sort_members(std::string& text, std::span<const Member> members) {
  const std::string_view all = text;
  const auto key_of = [&](const Member& member) { return all.substr(member.start + 1, member.key_size); };
  const auto is_disorder = [&](const Member& left, const Member& right) {
    return !key_less(key_of(left), key_of(right));
  };
  if (std::adjacent_find(members.begin(), members.end(), is_disorder) == members.end()) return std::nullopt;

  struct Spelling {
    std::string_view key;
    std::string_view whole;
  };
  std::vector<Spelling> spellings;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const std::size_t end = index + 1 < members.size() ? members[index + 1].start - 1 : all.size();
    spellings.push_back(
        {key_of(members[index]), all.substr(members[index].start, end - members[index].start)});
  }
  std::ranges::sort(spellings, key_less, &Spelling::key);
  if (const auto twice = std::ranges::adjacent_find(spellings, {}, &Spelling::key); twice != spellings.end())
    return std::string(twice->key);

  const std::size_t start = members.front().start;
  std::string sorted;
  sorted.reserve(all.size() - start + 1);
  for (const Spelling& member : spellings) sorted.append(member.whole) += ',';
  sorted.pop_back();
  text.replace(start, sorted.size(), sorted);
  return std::nullopt;
}

}  // namespace rea::json_scalars
