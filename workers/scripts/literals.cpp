#include "workers/scripts/literals.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "ipc/shared/text.h"

namespace rea::scripts {
namespace {

std::optional<char32_t> code_point_in(std::string_view digits, int base) {
  std::uint32_t value = 0;
  const auto [end, fault] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (fault != std::errc() || end != digits.end() || value > 0x10ffff) return std::nullopt;
  return value;
}

// Takes a numeric escape, which `rest` starts with after its backslash.
std::optional<char32_t> take_numeric_escape(std::string_view& rest) {
  std::string_view digits;
  std::size_t length = 0;
  const bool is_octal = rest[0] >= '0' && rest[0] <= '7';
  if (is_octal) {
    digits = rest.substr(0, rest[0] <= '3' ? 3 : 2);
    digits = digits.substr(0, digits.find_first_not_of("01234567"));
    length = digits.size();
  } else if (rest.starts_with("u{")) {
    digits = rest.substr(2, 32).substr(0, rest.substr(2, 32).find('}'));
    length = digits.size() + 3;
  } else if (rest[0] == 'x' || rest[0] == 'u' || rest[0] == 'U') {
    digits = rest.substr(1, rest[0] == 'x' ? 2 : rest[0] == 'u' ? 4 : 8);
    length = digits.size() + 1;
  }
  const std::optional<char32_t> code = code_point_in(digits, is_octal ? 8 : 16);
  if (code) rest.remove_prefix(std::min(length, rest.size()));
  return code;
}

char32_t paired(char32_t high, std::string_view& rest) {
  if (high < 0xd800 || high > 0xdfff) return high;
  const auto low = rest.starts_with("\\u") ? code_point_in(rest.substr(2, 4), 16) : std::nullopt;
  if (high > 0xdbff || !low || *low < 0xdc00 || *low > 0xdfff) return 0xfffd;
  rest.remove_prefix(6);
  return 0x10000 + ((high - 0xd800) << 10) + (*low - 0xdc00);
}

}  // namespace

std::string unescaped(std::string_view literal, StrayBackslash stray) {
  constexpr std::string_view letters = "nrtbfv\\'\"";
  constexpr std::string_view meanings = "\n\r\t\b\f\v\\'\"";
  std::string text;
  for (std::size_t slash = 0; (slash = literal.find('\\')) != literal.npos && slash + 1 < literal.size();) {
    text += literal.substr(0, slash);
    literal.remove_prefix(slash + 1);
    if (const std::optional<char32_t> code = take_numeric_escape(literal)) {
      append_utf8(text, paired(*code, literal));
    } else if (const std::size_t letter = letters.find(literal[0]); letter != letters.npos) {
      text += meanings[letter];
      literal.remove_prefix(1);
    } else if (literal[0] == '\n' || literal[0] == '\r') {
      literal.remove_prefix(literal.starts_with("\r\n") ? 2 : 1);
    } else if (stray == StrayBackslash::kept) {
      text += '\\';
    }
  }
  return text.append(literal);
}

std::string from_base64(std::string_view text) {
  std::string bytes;
  std::uint32_t bits = 0;
  int count = 0;
  for (const char c : text) {
    const int value = c >= 'A' && c <= 'Z'   ? c - 'A'
                      : c >= 'a' && c <= 'z' ? c - 'a' + 26
                      : c >= '0' && c <= '9' ? c - '0' + 52
                      : c == '+' || c == '-' ? 62
                      : c == '/' || c == '_' ? 63
                                             : -1;
    if (value < 0) continue;
    bits = bits << 6 | value;
    if ((count += 6) >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

std::string from_hex(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    if (const auto byte = code_point_in(text.substr(at, 2), 16)) {
      bytes += static_cast<char>(*byte);
      ++at;
    }
  }
  return bytes;
}

std::optional<char32_t> small_number(std::string_view literal) {
  if (literal.starts_with("0x") || literal.starts_with("0X")) return code_point_in(literal.substr(2), 16);
  return literal.starts_with("0o") ? code_point_in(literal.substr(2), 8) : code_point_in(literal, 10);
}

}  // namespace rea::scripts
