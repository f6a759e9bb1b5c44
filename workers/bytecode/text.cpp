#include "workers/bytecode/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "ipc/shared/digest.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"

namespace rea::bytecode {
namespace {

constexpr char key_mark = '\1';
constexpr char shown_mark = '\2';
constexpr char end_mark = '\3';
constexpr char digest_mark = '\4';  // no name has it, so a digest is never taken for one
constexpr std::size_t longest_shown = 400;

std::string digest_of(std::string_view bytes) {
  const std::string digest = sha256(bytes).hex();
  return mention(digest_mark + digest, "SHA-256 " + digest.substr(0, 12));
}

std::string in_quotes(std::string_view bytes, char quote) {
  std::string_view kept = utf8_prefix(bytes, longest_shown);
  const bool is_cut = kept.size() < bytes.size();
  std::string text;
  for (const char byte : kept) {
    if (byte == quote || byte == '\\') text += '\\';
    text += byte;
  }
  return quote + printable(text) + quote + (is_cut ? "... (" + opaque(bytes) + ")" : "");
}

template <class Replace>
std::string replace_mentions(std::string_view text, Replace replace) {
  std::string result;
  for (std::size_t key = text.find(key_mark); key != text.npos; key = text.find(key_mark)) {
    const std::size_t shown = text.find(shown_mark, key);
    const std::size_t end = text.find(end_mark, shown);
    result += text.substr(0, key);
    result += replace(text.substr(key + 1, shown - key - 1), text.substr(shown + 1, end - shown - 1));
    text.remove_prefix(end + 1);
  }
  return result += text;
}

template <class Real, class Bits>
std::string real_text(Bits bits) {
  const auto value = std::bit_cast<Real>(bits);
  if (std::isnan(value)) return fmt::format("nan({:#x})", bits);
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == text.npos ? text + ".0" : text;
}

}  // namespace

std::string mention(std::string_view key, std::string_view shown) {
  return (key_mark + plain(key) + shown_mark).append(plain(shown)) + end_mark;
}

std::string plain(std::string_view text) {
  return replace_mentions(text, [](std::string_view, std::string_view shown) { return shown; });
}

std::string without_mentions(std::string_view text, std::vector<std::string>& keys) {
  std::map<std::string_view, std::size_t> numbers;
  return replace_mentions(text, [&](std::string_view key, std::string_view) {
    const auto [number, is_new] = numbers.try_emplace(key, keys.size());
    if (is_new) keys.emplace_back(key);
    return key_mark + std::to_string(number->second) + end_mark;
  });
}

std::string literal(std::string_view bytes) {
  return in_quotes(bytes, '"');
}

std::string name(std::string_view bytes) {
  const bool is_word =
      !bytes.empty() && bytes.size() <= longest_shown && std::ranges::all_of(bytes, [](char c) {
        return (c >= 'a' && c <= 'z') || (c >= '@' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
               c == '.' || c == '$' || c == '`';
      });
  return is_word ? std::string(bytes) : in_quotes(bytes, '\'');
}

std::string opaque(std::string_view bytes) {
  return counted(bytes.size(), "byte") + ", " + digest_of(bytes);
}

std::string abridged(std::string text) {
  if (text.size() <= 2 * longest_shown) return text;
  return std::string(utf8_prefix(plain(text), longest_shown)) + "... (" + digest_of(text) + ")";
}

std::string float32(std::uint32_t bits) {
  return real_text<float>(bits);
}

std::string float64(std::uint64_t bits) {
  return real_text<double>(bits);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(parts.back().size() + 1, text.size()));
  }
  return parts;
}

}  // namespace rea::bytecode
