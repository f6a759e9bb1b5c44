#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "workers/scripts/tree.h"

// Tells code from strings and comments thirty times as fast as a parser, to find what is worth parsing. It
// also reads Ruby, Perl and TypeScript, for which we have no grammar.
namespace rea::scripts {

enum class Dialect : std::uint8_t { javascript, python, ruby /* and Perl */ };

struct Token {
  enum class Kind : std::uint8_t {
    end,
    mark,
    word,
    string,
    pattern,          // a regular expression
    command,          // Ruby's `backquotes`
    template_head,    // `head${
    template_middle,  // }middle${
    template_tail,    // }tail`
  };
  Kind kind = Kind::end;
  bool starts_line = false;
  bool holds_code = false;  // an f-string
  std::string_view text;    // of a literal, without its delimiters
  Range range;              // with them

  // Asked several times of every token. Inlined, it compares with a constant.
  [[nodiscard, gnu::always_inline]] bool is(std::string_view spelling) const {
    return text.size() == spelling.size() && (kind == Kind::mark || kind == Kind::word) &&
           std::char_traits<char>::compare(text.data(), spelling.data(), spelling.size()) == 0;
  }
  [[nodiscard]] bool is_text() const { return kind == Kind::string || kind >= Kind::template_head; }
};

class Tokenizer {
 public:
  // Adds each comment that it passes to `comments`, if given.
  Tokenizer(std::string_view source, Dialect dialect, std::vector<Range>* comments = nullptr);

  Token next();

  // What is wrong with the text so far, if anything.
  [[nodiscard]] std::string_view failure() const { return failure_; }
  // Whether only a parser could tell if the tokens so far are right, as for JSX or a slash after a function.
  [[nodiscard]] bool is_in_doubt() const { return is_in_doubt_ || !failure_.empty(); }

 private:
  // What a slash would be.
  enum class Slash : std::uint8_t { pattern, division, unknown };

  bool skip_blanks_and_comments();
  void skip_comment(std::size_t length);
  Token read(bool starts_line);
  Token read_word();
  Token read_mark(bool starts_line);
  Token take(Token::Kind kind, std::size_t length);
  std::optional<Token> read_string();
  std::optional<Token> read_percent_literal();
  std::optional<Token> read_delimited(Token::Kind kind, std::string_view delimiter, bool spans_lines);
  Token read_template();
  [[nodiscard]] Slash slash_here() const;
  [[nodiscard]] std::uint32_t offset() const { return size_ - rest_.size(); }

  std::string_view rest_;
  std::size_t size_;
  Dialect dialect_;
  std::vector<Range>* comments_;
  Token last_;
  bool is_last_a_property_ = false;
  bool is_after_for_ = false;
  Slash after_mark_ = Slash::pattern;
  std::vector<Slash> after_closers_;  // for each open bracket and brace
  std::string_view failure_;
  bool is_in_doubt_ = false;
  // For slashes, double quotes and other quotes, as a length of rest_.
  std::array<std::size_t, 3> unclosed_until_{SIZE_MAX, SIZE_MAX, SIZE_MAX};
  std::vector<std::size_t> open_substitutions_;  // the depth at which each began
};

}  // namespace rea::scripts
