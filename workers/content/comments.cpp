#include "workers/content/comments.h"

#include <algorithm>
#include <optional>

#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"
#include "workers/content/pattern.h"
#include "workers/content/reach/references.h"
#include "workers/scripts/tokenizer.h"

namespace rea::content {
namespace {

// JavaScript also ends a comment at these, and runs what follows.
bool is_one_line(std::string_view line) {
  return line.find('\r') == line.npos && line.find("\u2028") == line.npos && line.find("\u2029") == line.npos;
}

// Whether `line` leaves a block comment open. One after a quote may be inside a string.
bool opens_block(std::string_view line) {
  const std::size_t open = line.rfind("/*");
  if (open == line.npos || line.find("*/", open + 2) != line.npos) return false;
  const std::string_view before = line.substr(0, open);
  return before.find_first_of("\"'`") == before.npos && before.find("//") == before.npos &&
         (before.empty() || before.ends_with(' ') || before.ends_with('\t'));
}

std::optional<scripts::Grammar> grammar_of(CommentStyle style) {
  switch (style) {
    case CommentStyle::shell: return scripts::Grammar::shell;
    case CommentStyle::python: return scripts::Grammar::python;
    case CommentStyle::javascript: return scripts::Grammar::javascript;
    default: return std::nullopt;
  }
}

std::string_view interpreter_line(std::string_view text) {
  return text.starts_with("#!") ? text.substr(0, text.find('\n')) : "";
}

bool are_equal_but_for_blanks(std::string_view one, std::string_view other) {
  const auto skip = [](std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n;\\"), text.size()));
  };
  for (skip(one), skip(other); !one.empty() && other.starts_with(one[0]); skip(one), skip(other)) {
    one.remove_prefix(1);
    other.remove_prefix(1);
  }
  return one.empty() && other.empty();
}

}  // namespace

bool declares_odd_encoding(std::string_view python) {
  static const Pattern declaration(R"(^(?:.*\n)??[ \t\f]*#.*?coding[:=][ \t]*([\w.-]+))");
  static const Pattern plain(
      R"((?i)utf[-_]?8(?:-sig)?|(?:us-)?ascii|latin[-_]?1|iso[-_]?8859[-_]\d+|cp125\d)");
  std::string encoding;
  return declaration.is_in(python, &encoding) && !plain.matches(encoding);
}

CommentStyle comment_style_of(std::string_view path, std::string_view text) {
  const std::string_view name = file_name(path);
  const std::string_view ending = name.substr(std::min(name.rfind('.'), name.size()));
  switch (language_of(path, text)) {
    case Language::javascript:
      return is_typescript(path) ? CommentStyle::typescript : CommentStyle::javascript;
    case Language::python: return CommentStyle::python;
    case Language::shell:
      return is_one_of(ending, {".bat", ".cmd", ".ps1"}) ? CommentStyle::hash : CommentStyle::shell;
    default: break;
  }
  if (text.starts_with("#!")) return CommentStyle::hash;
  if (ending == ".pyi") return CommentStyle::python;
  if (is_one_of(ending, {".c", ".h", ".cc", ".cpp", ".hpp", ".m", ".mm"})) return CommentStyle::c;
  const bool has_slashes =
      is_one_of(ending, {".flow", ".json", ".java", ".kt", ".go", ".rs", ".swift", ".cs", ".php", ".css",
                         ".scss", ".less", ".vue", ".scala", ".dart", ".groovy", ".proto"});
  return has_slashes ? CommentStyle::slashes : CommentStyle::hash;
}

Comments::Comments(std::string_view text, CommentStyle style) : text_(text) {
  if (text.empty() || (style == CommentStyle::python && declares_odd_encoding(text)) || find_exactly(style))
    return;
  comments_.clear();
  if (style >= CommentStyle::slashes) {
    find_slashed(style != CommentStyle::c);
    return;
  }
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if ((trim(line).starts_with("# ") || trim(line) == "#") && is_one_line(line)) add(line);
  }
}

void Comments::add(std::string_view comment) {
  const auto begin = static_cast<std::uint32_t>(comment.data() - text_.data());
  comments_.push_back({begin, static_cast<std::uint32_t>(begin + comment.size())});
}

bool Comments::find_exactly(CommentStyle style) {
  constexpr std::size_t most_memory = 112 << 20;
  const bool has_tokens =
      style == CommentStyle::javascript || style == CommentStyle::typescript || style == CommentStyle::python;
  if (has_tokens && find_by_tokens(style == CommentStyle::python)) return true;
  const std::size_t longest_parsed = style == CommentStyle::shell ? 256 << 10 : 2 << 20;
  if (!grammar_of(style) || text_.size() > longest_parsed) return false;
  const auto tree = scripts::SyntaxTree::parse(text_, *grammar_of(style), most_memory);
  if (!tree || tree->first_error()) return false;
  comments_.assign(tree->comments().begin(), tree->comments().end());
  std::erase_if(comments_,
                [&](scripts::Range comment) { return comment.begin < interpreter_line(text_).size(); });
  return true;
}

// A docstring is a string in triple quotes that is a statement of its own.
bool Comments::find_by_tokens(bool is_python) {
  using scripts::Token;
  scripts::Tokenizer tokenizer(text_, is_python ? scripts::Dialect::python : scripts::Dialect::javascript,
                               &comments_);
  long brackets = 0;
  std::optional<scripts::Range> docstring;
  for (bool is_done = false; !is_done;) {
    const Token token = tokenizer.next();
    is_done = token.kind == Token::Kind::end;
    if (!is_python) continue;
    if (docstring && token.starts_line) comments_.push_back(*docstring);
    docstring.reset();
    if (token.kind == Token::Kind::mark)
      brackets += std::ranges::count(std::string_view("([{"), token.text[0]) -
                  std::ranges::count(std::string_view(")]}"), token.text[0]);
    if (token.kind == Token::Kind::string && token.starts_line && brackets == 0 && !token.holds_code &&
        token.range.end - token.range.begin >= token.text.size() + 6)
      docstring = token.range;
  }
  if (is_python) std::ranges::sort(comments_, {}, &scripts::Range::begin);
  return !tokenizer.is_in_doubt();
}

void Comments::find_slashed(bool needs_stars) {
  std::string_view text = text_;
  constexpr std::string_view byte_order_mark = "\ufeff";
  bool is_open = false;
  std::size_t before_block = 0;
  while (!text.empty()) {
    const std::string_view whole = take_line(text);
    if (!is_open && whole.find('/') == whole.npos) continue;
    const std::string_view line =
        trim(whole.substr(whole.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
    const std::size_t close = line.find("*/");
    const bool is_in_block = line.starts_with("/*") || (is_open && (!needs_stars || line.starts_with('*')));
    const bool is_comment = is_in_block ? close == line.npos || close + 2 == line.size()
                                        : line.starts_with("//") && !(is_open && close != line.npos);
    const bool stays_open = is_open && close == line.npos;
    if (!stays_open) before_block = comments_.size();
    is_open = stays_open || opens_block(line);
    if (is_comment && is_one_line(line)) add(whole);
  }
  // A block that never closes was no comment.
  if (is_open) comments_.resize(before_block);
}

std::string Comments::code_in(std::string_view part) const {
  std::string code;
  if (part.empty()) return code;
  std::size_t at = part.data() - text_.data();
  const std::size_t end = at + part.size();
  std::string bare;
  for (auto comment = std::ranges::upper_bound(comments_, at, {}, &scripts::Range::end);
       comment != comments_.end() && comment->begin < end; ++comment) {
    if (comment->begin > at) bare.append(text_.substr(at, comment->begin - at)) += ' ';
    at = std::min<std::size_t>(comment->end, end);
  }
  bare += text_.substr(at, end - at);
  for (std::string_view rest = bare; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (!trim(line).empty()) code.append(line) += '\n';
  }
  return code;
}

bool differ_only_in_comments_and_layout(ScriptVersion before, ScriptVersion after, CommentStyle style) {
  const std::optional<scripts::Grammar> grammar = grammar_of(style);
  if (!grammar || interpreter_line(before.text) != interpreter_line(after.text) ||
      !are_equal_but_for_blanks(before.code, after.code))
    return false;
  if (style == CommentStyle::python &&
      (declares_odd_encoding(before.text) || declares_odd_encoding(after.text)))
    return false;
  const auto old_tree = scripts::SyntaxTree::parse(before.text, *grammar);
  const auto new_tree = old_tree ? scripts::SyntaxTree::parse(after.text, *grammar) : std::nullopt;
  return new_tree && have_same_code(*old_tree, *new_tree);
}

}  // namespace rea::content
