#include "workers/scripts/tokenizer.h"

#include <algorithm>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"

namespace rea::scripts {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

constexpr std::array<bool, 256> word_characters = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 256; ++c)
    table[c] =
        (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$' || c >= 0x80;
  return table;
}();

bool is_word_character(unsigned char character) {
  return word_characters[character];
}

bool has_wide_blank(std::string_view word) {
  for (std::size_t at = 0; at < word.size();) {
    const char32_t c = next_code_point(word, at);
    if (c == 0x85 || c == 0xa0 || c == 0x1680 || (c >= 0x2000 && c <= 0x2060) || c == 0x3000 || c == 0xfeff)
      return true;
  }
  return false;
}

// JavaScript ends a line at U+2028 and U+2029 too.
bool starts_with_line_separator(std::string_view text) {
  return text.starts_with("\u2028") || text.starts_with("\u2029");
}

std::size_t length_of_line(std::string_view text, Dialect dialect) {
  std::size_t at = 0;
  while (
      at < text.size() && text[at] != '\n' && text[at] != '\r' &&
      !(text[at] == '\xe2' && dialect == Dialect::javascript && starts_with_line_separator(text.substr(at))))
    ++at;
  return at;
}

// It looks for the slash, since most lines of such a comment start with a star.
std::size_t length_of_block_comment(std::string_view text) {
  std::size_t slash = text.find('/', 3);
  while (slash != nowhere && text[slash - 1] != '*') slash = text.find('/', slash + 1);
  return slash == nowhere ? nowhere : slash + 1;
}

// Since Python 3.12 an f-string may hold its own quotes, and so go on past what looks like its end.
bool may_go_on(std::string_view formatted) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < formatted.size(); ++at) {
    const char c = formatted[at];
    if (depth == 0 && formatted.substr(at).starts_with("{{")) {
      ++at;
    } else if (c == '{' || (c == '}' && depth > 0)) {
      depth += c == '{' ? 1 : -1;
    } else if (depth > 0 && (c == '"' || c == '\'')) {
      const std::size_t end = formatted.find_first_of(std::string{c, '\\', '{'}, at + 1);
      if (end == nowhere || formatted[end] != c ||
          (end == at + 1 && formatted.substr(end + 1).starts_with(c)))
        return true;
      at = end;
    } else if (depth > 0 && (c == '\\' || (c == '#' && formatted[at - 1] != ':'))) {
      return true;
    }
  }
  return depth > 0;
}

}  // namespace

Tokenizer::Tokenizer(std::string_view source, Dialect dialect, std::vector<Range>* comments)
    : rest_(source), size_(source.size()), dialect_(dialect), comments_(comments) {
  if (rest_.starts_with("\xef\xbb\xbf")) rest_.remove_prefix(3);
  if (rest_.starts_with("#!")) rest_.remove_prefix(length_of_line(rest_, dialect));
}

// Flattened, a token is put together in registers and not copied from one reader to the next.
[[gnu::flatten]] Token Tokenizer::next() {
  const bool starts_line = skip_blanks_and_comments() || last_.kind == Token::Kind::end;
  const std::uint32_t begin = offset();
  if (rest_.empty()) {
    if (!open_substitutions_.empty()) failure_ = "a template is not closed";
    is_in_doubt_ |= !after_closers_.empty();
    return {.starts_line = true, .range = {begin, begin}};
  }
  Token token = read(starts_line);
  token.starts_line = starts_line;
  token.range = {begin, offset()};
  is_last_a_property_ = last_.is(".");
  is_after_for_ = last_.is("for");
  last_ = token;
  return token;  // to read last_ back so soon would stall the processor
}

// Whether a line ended on the way.
bool Tokenizer::skip_blanks_and_comments() {
  const bool has_slashes = dialect_ == Dialect::javascript;
  bool has_line_end = false;
  while (!rest_.empty()) {
    const char c = rest_[0];
    if (c == ' ' || (c >= '\t' && c <= '\r')) {
      has_line_end |= c == '\n' || c == '\r';
      rest_.remove_prefix(std::min(rest_.find_first_not_of(' ', 1), rest_.size()));
    } else if (c != '\\' && c != '/' && c != '#' && c != '\xe2') {
      break;
    } else if (!has_slashes && (rest_.starts_with("\\\n") || rest_.starts_with("\\\r"))) {
      rest_.remove_prefix(rest_.starts_with("\\\r\n") ? 3 : 2);
    } else if (has_slashes && starts_with_line_separator(rest_)) {
      has_line_end = true;
      rest_.remove_prefix(3);
    } else if (rest_.starts_with(has_slashes ? "//" : "#")) {
      skip_comment(length_of_line(rest_, dialect_));
    } else if (has_slashes && rest_.starts_with("/*")) {
      const std::size_t length = length_of_block_comment(rest_);
      if (length == nowhere) failure_ = "a comment is not closed";
      const std::string_view comment = rest_.substr(0, length);
      has_line_end |= length_of_line(comment, dialect_) < comment.size();
      skip_comment(comment.size());
    } else {
      break;
    }
  }
  return has_line_end;
}

void Tokenizer::skip_comment(std::size_t length) {
  const std::uint32_t begin = offset();
  rest_.remove_prefix(length);
  if (comments_ != nullptr) comments_->push_back({begin, offset()});
}

Token Tokenizer::read(bool starts_line) {
  const char first = rest_[0];
  // In JavaScript, `#` starts a private name.
  if (is_word_character(first) || first == '#') return read_word();
  if (first == '`' && dialect_ == Dialect::javascript) return read_template();
  if (first == '}' && !open_substitutions_.empty() && open_substitutions_.back() == after_closers_.size()) {
    open_substitutions_.pop_back();
    return read_template();
  }
  std::optional<Token> literal;
  if (first == '"' || first == '\'') literal = read_string();
  if (first == '`' && dialect_ == Dialect::ruby) literal = read_delimited(Token::Kind::command, "`", false);
  if (first == '%' && dialect_ == Dialect::ruby) literal = read_percent_literal();
  if (first == '/' && dialect_ != Dialect::python) {
    const Slash slash = slash_here();
    // A statement may have ended with its line.
    is_in_doubt_ |= slash == Slash::unknown || (slash == Slash::division && starts_line);
    const bool closes_a_tag = is_in_doubt_ && last_.is("<");
    if (slash == Slash::pattern && !closes_a_tag) literal = read_delimited(Token::Kind::pattern, "/", false);
  }
  return literal ? *literal : read_mark(starts_line);
}

Token Tokenizer::read_word() {
  const bool is_number = rest_[0] >= '0' && rest_[0] <= '9';
  std::size_t length = 1;
  char bits = rest_[0];
  while (length < rest_.size() && (is_word_character(rest_[length]) || (is_number && rest_[length] == '.')))
    bits |= rest_[length++];
  const Token word = take(Token::Kind::word, length);
  if ((bits & 0x80) != 0) is_in_doubt_ |= has_wide_blank(word.text);
  if (dialect_ != Dialect::python || !(rest_.starts_with('"') || rest_.starts_with('\''))) return word;

  const bool is_prefix = length <= 2 && word.text.find_first_not_of("bBfFrRtTuU") == nowhere;
  is_in_doubt_ |= is_number;
  std::optional<Token> string = is_prefix ? read_string() : std::nullopt;
  if (!string) return word;
  string->holds_code = word.text.find_first_of("fFtT") != nowhere;
  is_in_doubt_ |= string->holds_code && may_go_on(string->text);
  return *string;
}

Token Tokenizer::read_mark(bool starts_line) {
  const char first = rest_[0];
  const char second = rest_.size() > 1 ? rest_[1] : '\0';
  Slash after = Slash::pattern;
  std::size_t length = 1;
  switch (first) {
    case '(': {
      const bool is_condition = last_.kind == Token::Kind::word && !is_last_a_property_ &&
                                (last_.is("if") || last_.is("while") || last_.is("for") || last_.is("with") ||
                                 last_.is("switch") || last_.is("catch") || is_after_for_);
      after_closers_.push_back(is_condition ? Slash::pattern : Slash::division);
      break;
    }
    case '{': {
      const bool is_statement = (last_.is(")") && after_mark_ == Slash::pattern) || last_.is("else") ||
                                last_.is("finally") || last_.is("catch");
      after_closers_.push_back(is_statement && !is_last_a_property_ ? Slash::pattern : Slash::unknown);
      break;
    }
    case ')':
    case '}':
      is_in_doubt_ |= after_closers_.empty();
      after = after_closers_.empty() ? Slash::unknown : after_closers_.back();
      if (!after_closers_.empty()) after_closers_.pop_back();
      break;
    case ']': after = Slash::division; break;
    case '+':
    case '-':
      if (second != first || dialect_ != Dialect::javascript) break;
      length = 2;
      if (!starts_line) after = slash_here();
      is_in_doubt_ |= starts_line && rest_.starts_with("-->");  // a comment, unless the script is a module
      break;
    case '<':
      length = second == '<' ? 2 : 1;
      if (dialect_ == Dialect::javascript)
        is_in_doubt_ |=
            rest_.starts_with("<!--") || slash_here() != Slash::division || (starts_line && second != ' ');
      break;
    case '.': length = rest_.starts_with("...") && dialect_ == Dialect::javascript ? 3 : 1; break;
    case '=': length = second == '=' || second == '>' ? 2 : 1; break;
    case ':': length = second == ':' && dialect_ == Dialect::ruby ? 2 : 1; break;
    case '\\': is_in_doubt_ = true; break;  // an escape in a name
    default: break;
  }
  after_mark_ = after;
  return take(Token::Kind::mark, length);
}

Token Tokenizer::take(Token::Kind kind, std::size_t length) {
  const Token token{.kind = kind, .text = rest_.substr(0, length)};
  rest_.remove_prefix(length);
  return token;
}

Tokenizer::Slash Tokenizer::slash_here() const {
  switch (last_.kind) {
    case Token::Kind::end:
    case Token::Kind::template_head:
    case Token::Kind::template_middle: return Slash::pattern;
    case Token::Kind::mark: return after_mark_;
    case Token::Kind::word:
      if (is_last_a_property_ || last_.text.size() == 1) return Slash::division;
      if (is_one_of(last_.text, {"of", "yield", "await"})) return Slash::unknown;  // each can be a name too
      return is_one_of(last_.text, {"return", "typeof", "case", "in", "void", "delete", "else", "do",
                                    "instanceof", "new", "throw", "extends", "default"})
                 ? Slash::pattern
                 : Slash::division;
    default: return Slash::division;
  }
}

std::optional<Token> Tokenizer::read_string() {
  const bool is_triple =
      dialect_ == Dialect::python && (rest_.starts_with("'''") || rest_.starts_with("\"\"\""));
  return read_delimited(Token::Kind::string, rest_.substr(0, is_triple ? 3 : 1), is_triple);
}

// Ruby's %x(command), %w[words] and %q{text}, up to the first bracket of their kind.
std::optional<Token> Tokenizer::read_percent_literal() {
  if (rest_.size() < 4 || std::string_view("xwWqQ").find(rest_[1]) == nowhere) return std::nullopt;
  const std::size_t bracket = std::string_view("([{").find(rest_[2]);
  if (bracket == nowhere) return std::nullopt;
  const char closer = std::string_view(")]}")[bracket];
  const std::size_t end = rest_.find_first_of(std::string{rest_[2], closer}, 3);
  if (end == nowhere || rest_[end] != closer) return std::nullopt;
  const Token token{.kind = rest_[1] == 'x' ? Token::Kind::command : Token::Kind::string,
                    .text = rest_.substr(3, end - 3)};
  rest_.remove_prefix(end + 1);
  return token;
}

// Nothing for one that its line does not close: that is JSX text or a here-document, as in "don't".
std::optional<Token> Tokenizer::read_delimited(Token::Kind kind, std::string_view delimiter,
                                               bool spans_lines) {
  const bool is_pattern = kind == Token::Kind::pattern;
  // Without this, a line of unclosed openers would be searched once for each of them.
  std::size_t& unclosed_until = unclosed_until_[is_pattern ? 0 : delimiter[0] == '"' ? 1 : 2];
  if (rest_.size() > unclosed_until) return std::nullopt;
  bool in_class = false;
  std::size_t at = delimiter.size();
  for (; at < rest_.size() && (spans_lines || rest_[at] != '\n'); ++at) {
    if (rest_[at] == '\\') {
      at += rest_.substr(at + 1).starts_with("\r\n") ? 2 : 1;
    } else if (is_pattern && (rest_[at] == '[' || rest_[at] == ']')) {
      in_class = rest_[at] == '[';
    } else if (rest_[at] == delimiter[0] && !in_class && rest_.substr(at).starts_with(delimiter)) {
      const Token token{.kind = kind, .text = rest_.substr(delimiter.size(), at - delimiter.size())};
      rest_.remove_prefix(at + delimiter.size());
      return token;
    }
  }
  unclosed_until = rest_.size() - std::min(at, rest_.size());
  is_in_doubt_ = true;
  return std::nullopt;
}

// From a backquote, or from the brace that ends a substitution.
Token Tokenizer::read_template() {
  using enum Token::Kind;
  const bool is_first = rest_[0] == '`';
  for (std::size_t at = 1; at < rest_.size(); ++at) {
    const bool is_last = rest_[at] == '`';
    if (rest_[at] == '\\') {
      ++at;
    } else if (is_last || (rest_[at] == '$' && rest_.substr(at).starts_with("${"))) {
      const Token token{.kind = is_last ? (is_first ? string : template_tail)
                                        : (is_first ? template_head : template_middle),
                        .text = rest_.substr(1, at - 1)};
      if (!is_last) open_substitutions_.push_back(after_closers_.size());
      rest_.remove_prefix(at + (is_last ? 1 : 2));
      return token;
    }
  }
  failure_ = "a template is not closed";
  rest_ = {};
  return {};
}

}  // namespace rea::scripts
