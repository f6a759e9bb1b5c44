#include "workers/artifact/search/wide_text.h"

#include "ipc/shared/text.h"

namespace rea::artifact {
namespace {

// One unit alone is the last letter of a C string more often than not.
constexpr std::size_t shortest_string_bytes = 4;

bool is_in(Alphabet alphabet, char16_t unit) {
  return alphabet == Alphabet::every_unit || is_european_text(unit) ||
         (alphabet == Alphabet::any_script && unit >= 0xa0 && unit < 0xfffe);
}

}  // namespace

std::string to_utf16(std::string_view utf8, TextEncoding encoding) {
  std::string bytes;
  const auto add = [&](char32_t unit) {
    const auto high = static_cast<char>(unit >> 8);
    const auto low = static_cast<char>(unit & 0xff);
    bytes += encoding == TextEncoding::utf16_le ? low : high;
    bytes += encoding == TextEncoding::utf16_le ? high : low;
  };
  for (std::size_t at = 0; at < utf8.size();) {
    const char32_t character = next_code_point(utf8, at);
    if (character > 0xffff) add(0xd800 + ((character - 0x10000) >> 10));
    add(character > 0xffff ? 0xdc00 + (character & 0x3ff) : character);
  }
  return bytes;
}

WideText::WideText(std::string_view bytes, std::size_t start, TextEncoding encoding, Alphabet alphabet) {
  for (; start + 1 < bytes.size(); start += 2) {
    std::size_t end = start;
    while (end + 1 < bytes.size() && is_in(alphabet, unit_at(bytes, end, encoding))) end += 2;
    if (end == start) continue;
    const std::size_t lead = start == 0 ? 0 : 1;
    const bool is_text = alphabet == Alphabet::every_unit ||
                         (end - start >= shortest_string_bytes &&
                          bytes.substr(start - lead, lead + end - start + 1).find('\0') != std::string::npos);
    if (is_text) {
      if (!strings_.empty()) text_ += '\n';
      strings_.push_back({static_cast<std::uint32_t>(text_.size()), static_cast<std::uint32_t>(start)});
      append(bytes.substr(start, end - start), encoding);
    }
    start = end;
  }
  if (!strings_.empty()) reached_ = strings_[next_string_++];
}

void WideText::append(std::string_view units, TextEncoding encoding) {
  const auto is_surrogate = [](char32_t unit, char32_t first) { return (unit & 0xfc00) == first; };
  for (std::size_t at = 0; at < units.size(); at += 2) {
    const char32_t unit = unit_at(units, at, encoding);
    if (unit < 0x80) {
      text_ += static_cast<char>(unit);
    } else if (is_surrogate(unit, 0xd800) && at + 2 < units.size() &&
               is_surrogate(unit_at(units, at + 2, encoding), 0xdc00)) {
      at += 2;
      append_utf8(text_, 0x10000 + ((unit & 0x3ff) << 10 | (unit_at(units, at, encoding) & 0x3ffU)));
    } else {
      append_utf8(text_, is_surrogate(unit, 0xd800) || is_surrogate(unit, 0xdc00) ? 0xfffd : unit);
    }
  }
}

// A character's first byte stands for all of its units.
void WideText::step() {
  const auto byte = static_cast<unsigned char>(text_[reached_.position++]);
  if ((byte & 0xc0) != 0x80) reached_.byte += byte >= 0xf0 ? 4 : 2;
  if (next_string_ < strings_.size() && strings_[next_string_].position == reached_.position)
    reached_ = strings_[next_string_++];
}

std::size_t WideText::byte_at(std::size_t position) {
  while (next_string_ < strings_.size() && strings_[next_string_].position <= position)
    reached_ = strings_[next_string_++];
  while (reached_.position < position) step();
  return reached_.byte;
}

std::size_t WideText::position_at(std::size_t byte) {
  while (reached_.position < text_.size() &&
         (reached_.byte < byte || (text_[reached_.position] & 0xc0) == 0x80))
    step();
  return reached_.position;
}

}  // namespace rea::artifact
