#pragma once

// UTF-16, as whole files and as strings among other bytes.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/search.h"

namespace rea::artifact {

std::string to_utf16(std::string_view utf8, TextEncoding encoding);

// The unit whose two bytes begin at `at`.
inline char16_t unit_at(std::string_view bytes, std::size_t at, TextEncoding encoding) {
  const auto first = static_cast<unsigned char>(bytes[at]);
  const auto second = static_cast<unsigned char>(bytes[at + 1]);
  return static_cast<char16_t>(encoding == TextEncoding::utf16_le ? second << 8 | first
                                                                  : first << 8 | second);
}

// Latin, Greek, Cyrillic and their punctuation. Almost any two bytes are a character of some other script.
constexpr bool is_european_text(char32_t unit) {
  return (unit >= 0x20 && unit < 0x7f) || unit == '\t' || unit == '\n' || unit == '\r' ||
         (unit >= 0xa0 && unit < 0x530) || (unit >= 0x2010 && unit < 0x2020);
}

// Which units are taken for text.
enum class Alphabet : std::uint8_t {
  european,
  any_script,  // in strings that hold or touch a zero byte, which plain text never does
  every_unit,  // the file says that it is UTF-16
};

// The UTF-16 strings of some bytes as UTF-8, each on a line of its own.
class WideText {
 public:
  // The first unit begins at `start`.
  WideText(std::string_view bytes, std::size_t start, TextEncoding encoding, Alphabet alphabet);

  [[nodiscard]] std::string_view text() const { return text_; }

  // From a position in the text to one in the bytes, and back. Calls of either must not go backwards.
  std::size_t byte_at(std::size_t position);
  std::size_t position_at(std::size_t byte);

 private:
  struct Place {
    std::uint32_t position = 0;
    std::uint32_t byte = 0;
  };

  void append(std::string_view units, TextEncoding encoding);
  void step();

  std::string text_;
  std::vector<Place> strings_;  // where each begins
  std::size_t next_string_ = 0;
  Place reached_;
};

}  // namespace rea::artifact
