#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace rea::edits {

struct Token {
  enum class Kind : std::uint8_t { word, number, string, pattern, mark };

  Kind kind = Kind::mark;
  std::string_view text;

  bool operator==(const Token&) const = default;
};
using Tokens = std::vector<Token>;

// Of one line in C or any language that looks like it, up to a `//` comment. Good enough to rank and to
// rename by, and never to prove anything.
Tokens tokens_of(std::string_view line);

}  // namespace rea::edits
