#include "workers/edits/tokens.h"

#include <algorithm>
#include <array>

namespace rea::edits {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_in_word(char c) {
  return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$' || c == '@' ||
         (c & 0x80) != 0;
}

// With both of its quotes; 0 if it is not closed.
std::size_t quoted_length(std::string_view rest) {
  bool is_in_class = false;
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == rest[0] && !is_in_class) return at + 1;
    if (rest[0] == '/' && (rest[at] == '[' || rest[at] == ']')) is_in_class = rest[at] == '[';
    if (rest[at] == '\\') ++at;
  }
  return 0;
}

// A slash after a value divides.
bool ends_in_value(const Tokens& tokens) {
  if (tokens.empty()) return false;
  const auto& [kind, text] = tokens.back();
  return kind == Token::Kind::mark ? text == ")" || text == "]" : text != "return";
}

std::size_t mark_length(std::string_view rest) {
  constexpr auto marks = std::to_array<std::string_view>(
      {"===", "!==", ">>>", "<<=", ">>=", "==", "!=", "<=", ">=", "&&", "||", "<<", ">>",
       "->",  "=>",  "::",  "++",  "--",  "+=", "-=", "*=", "|=", "&=", "^=", "?.", "??"});
  const auto* mark = std::ranges::find_if(
      marks, [&](std::string_view each) { return each[0] == rest[0] && rest.starts_with(each); });
  return mark != marks.end() ? mark->size() : 1;
}

}  // namespace

Tokens tokens_of(std::string_view line) {
  Tokens tokens;
  bool has_open_quote = false;  // looking for the end of each would be quadratic
  while (!line.empty() && !line.starts_with("//")) {
    const char first = line[0];
    Token::Kind kind = Token::Kind::mark;
    std::size_t length = 0;
    if (is_in_word(first)) {
      kind = is_digit(first) ? Token::Kind::number : Token::Kind::word;
      length = std::ranges::find_if_not(line, is_in_word) - line.begin();
    } else if (!has_open_quote && (first == '"' || first == '\'' || first == '`' ||
                                   (first == '/' && !line.starts_with("/*") && !ends_in_value(tokens)))) {
      length = quoted_length(line);
      has_open_quote = length == 0;
      if (length > 0) kind = first == '/' ? Token::Kind::pattern : Token::Kind::string;
    }
    if (length == 0) length = mark_length(line);
    if (static_cast<unsigned char>(first) > ' ') tokens.push_back({kind, line.substr(0, length)});
    line.remove_prefix(length);
  }
  return tokens;
}

}  // namespace rea::edits
