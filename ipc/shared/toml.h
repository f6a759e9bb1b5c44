#pragma once

// Include toml++ through this. Its parser asserts things of its input, such as that a key follows a "[", and
// would abort where it otherwise goes on to report the error.
#define TOML_ASSERT(expression) static_assert(true)
#include <toml++/toml.h>

#include <algorithm>
#include <string>
#include <string_view>

namespace rea {

// The offset of the last byte of the string that opens at `at`.
inline std::size_t end_of_toml_string(std::string_view text, std::size_t at) {
  const char mark = text[at];
  const std::string quotes(text.substr(at).starts_with(std::string(3, mark)) ? 3 : 1, mark);
  for (at += quotes.size(); at < text.size() && !text.substr(at).starts_with(quotes); ++at)
    at += mark == '"' && text[at] == '\\' ? 1 : 0;
  return quotes.size() == 1 ? at : std::min(text.find_first_not_of(mark, at), text.size()) - 1;
}

// Throws toml::parse_error. The library bounds the nesting of values, but not of dotted keys, which can
// exhaust the stack.
inline toml::table parse_toml(std::string_view text) {
  int dots = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\n' || c == '=' || c == ',') dots = 0;
    if (c == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    if (c == '"' || c == '\'') at = end_of_toml_string(text, at);
    if (c == '.' && ++dots == 64) {
      const auto line = static_cast<toml::source_index>(1 + std::ranges::count(text.substr(0, at), '\n'));
      throw toml::parse_error("a key has more than 64 parts", toml::source_position{line, 1});
    }
  }
  return toml::parse(text);
}

}  // namespace rea
