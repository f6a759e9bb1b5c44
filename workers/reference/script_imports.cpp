#include "workers/reference/script_imports.h"

#include <algorithm>
#include <array>

#include "ipc/text.h"

namespace rea::reference {
namespace {

using ImportKind = wire::ReferenceSource::Import::Kind;
constexpr std::size_t nowhere = std::string_view::npos;

struct Token {
  enum class Kind : std::uint8_t { mark, word, string, other_value };
  Kind kind = Kind::mark;
  std::string_view text;  // of a string, without its quotes

  [[nodiscard]] bool is(std::string_view spelling) const { return kind != Kind::string && text == spelling; }
};

bool is_word_character(unsigned char character) {
  return std::isalnum(character) != 0 || character == '_' || character == '$' || character == '#' ||
         character >= 0x80;
}

class Tokenizer {
 public:
  explicit Tokenizer(std::string_view source) : rest_(source) {
    if (rest_.starts_with("\xef\xbb\xbf")) rest_.remove_prefix(3);
    if (rest_.starts_with("#!")) skip_line();
    while (!rest_.empty()) step();
    if (!open_substitutions_.empty()) failure = "a template is not closed";
  }

  std::vector<Token> tokens;
  std::string failure;

 private:
  void step() {
    const char first = rest_[0];
    if (std::isspace(static_cast<unsigned char>(first)) != 0) return rest_.remove_prefix(1);
    if (rest_.starts_with("//")) return skip_line();
    if (rest_.starts_with("/*")) return skip_block_comment();
    if (first == '`') return read_template();
    if (first == '}' && !open_substitutions_.empty() && open_substitutions_.back() == depth_) {
      open_substitutions_.pop_back();
      return read_template();
    }
    if ((first == '"' || first == '\'') && read_delimited(Token::Kind::string)) return;
    if (first == '/' && expects_value() && read_delimited(Token::Kind::other_value)) return;
    if (is_word_character(first)) {
      return take(Token::Kind::word,
                  std::find_if_not(rest_.begin(), rest_.end(), is_word_character) - rest_.begin());
    }
    depth_ += first == '{' ? 1 : first == '}' ? -1 : 0;
    take(Token::Kind::mark, rest_.starts_with("...") ? 3 : 1);
  }

  void take(Token::Kind kind, std::size_t length) {
    tokens.push_back({kind, rest_.substr(0, length)});
    rest_.remove_prefix(length);
  }

  void skip_line() { rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size())); }

  void skip_block_comment() {
    const std::size_t end = rest_.find("*/", 2);
    if (end == nowhere) failure = "a comment is not closed";
    rest_.remove_prefix(end == nowhere ? rest_.size() : end + 2);
  }

  // Whether a slash here starts a regular expression rather than a division or a closing JSX tag.
  [[nodiscard]] bool expects_value() const {
    if (tokens.empty()) return true;
    const Token& last = tokens.back();
    if (last.kind == Token::Kind::mark) return last.text.find_first_of(")]}<") == nowhere;
    constexpr std::array keywords{"return", "typeof", "case", "in",    "of",
                                  "void",   "delete", "else", "yield", "await"};
    return std::any_of(keywords.begin(), keywords.end(),
                       [&](const char* keyword) { return last.is(keyword); });
  }

  // A string or a regular expression. One that its line does not close is JSX text, as in "don't".
  bool read_delimited(Token::Kind kind) {
    // Without this, a line of unclosed openers would be searched once for each of them.
    if (rest_.size() > unclosed_until_ && rest_[0] == '/') return false;
    bool in_class = false;
    std::size_t at = 1;
    for (; at < rest_.size() && rest_[at] != '\n'; ++at) {
      if (rest_[at] == '\\') {
        at += rest_.substr(at + 1).starts_with("\r\n") ? 2 : 1;
      } else if (rest_[0] == '/' && (rest_[at] == '[' || rest_[at] == ']')) {
        in_class = rest_[at] == '[';
      } else if (rest_[at] == rest_[0] && !in_class) {
        tokens.push_back({kind, kind == Token::Kind::string ? rest_.substr(1, at - 1) : ""});
        rest_.remove_prefix(at + 1);
        return true;
      }
    }
    if (rest_[0] == '/') unclosed_until_ = rest_.size() - std::min(at, rest_.size());
    return false;
  }

  // From a backquote, or from the brace that ends a substitution.
  void read_template() {
    for (std::size_t at = 1; at < rest_.size(); ++at) {
      if (rest_[at] == '\\') {
        ++at;
      } else if (rest_[at] == '`') {
        const bool is_whole = rest_[0] == '`';
        tokens.push_back(is_whole ? Token{Token::Kind::string, rest_.substr(1, at - 1)}
                                  : Token{Token::Kind::other_value, ""});
        return rest_.remove_prefix(at + 1);
      } else if (rest_.substr(at).starts_with("${")) {
        open_substitutions_.push_back(depth_);
        rest_.remove_prefix(at);
        return take(Token::Kind::mark, 2);
      }
    }
    failure = "a template is not closed";
    rest_ = {};
  }

  std::string_view rest_;
  std::size_t unclosed_until_ = nowhere;  // as a length of rest_
  long depth_ = 0;
  std::vector<long> open_substitutions_;  // the brace depth at which each began
};

// Module names hardly ever hold an escape; one that stands for itself is undone.
std::string unescaped(std::string_view literal) {
  std::string text;
  for (std::size_t at = 0; at < literal.size(); ++at) {
    const std::string_view escaped = literal[at] == '\\' ? literal.substr(at + 1, 1) : "";
    if (escaped.find_first_of("\\/'\"`") != nowhere) ++at;
    text += literal[at];
  }
  return text;
}

}  // namespace

ScriptImports find_imports(std::string_view source) {
  if (!is_utf8(source) || source.find('\0') != nowhere) return {.failure = "the file is not UTF-8 text"};
  const Tokenizer script(source);
  const std::vector<Token>& tokens = script.tokens;
  ScriptImports imports{.failure = script.failure};

  bool in_module_clause = false;  // after `import` or `export`, where `from` is a keyword
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    if (token.is("import") || token.is("export")) in_module_clause = true;
    if (token.is(";") || token.is("(") || token.is("=")) in_module_clause = false;
    if (token.kind != Token::Kind::string) continue;

    // Whether these tokens come just before the string, and are not a member of something else.
    const auto follows = [&](std::initializer_list<std::string_view> words) {
      if (at < words.size()) return false;
      const auto start = tokens.begin() + static_cast<std::ptrdiff_t>(at - words.size());
      return std::equal(words.begin(), words.end(), start,
                        [](auto word, const Token& seen) { return seen.is(word); }) &&
             (start == tokens.begin() || !std::prev(start)->is("."));
    };
    const bool is_whole_argument =
        at + 1 < tokens.size() && (tokens[at + 1].is(")") || tokens[at + 1].is(","));
    const auto add = [&](ImportKind kind) { imports.found.push_back({kind, unescaped(token.text)}); };

    if (is_whole_argument && follows({"import", "("})) {
      add(ImportKind::IMPORTS);
      imports.found.back().is_dynamic = true;
    } else if (follows({"import"}) || (in_module_clause && follows({"from"}))) {
      add(ImportKind::IMPORTS);
      in_module_clause = false;
    } else if (is_whole_argument &&
               (follows({"require", "("}) || follows({"require", ".", "resolve", "("}))) {
      add(ImportKind::REQUIRE_CALL);
    } else if (follows({"declare", "module"})) {
      add(ImportKind::DECLARES_MODULE);
    }
  }
  return imports;
}

}  // namespace rea::reference
