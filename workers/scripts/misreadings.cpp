#include "workers/scripts/misreadings.h"

#include <cctype>

#include "ipc/shared/words.h"

namespace rea::scripts {
namespace {

bool ends_line_before_next(Node node, std::string_view text) {
  const Node next = node.next_sibling();
  if (!next || next.is_token(";") || next.begin() <= node.end()) return false;
  const std::string_view between = text.substr(node.end(), next.begin() - node.end());
  return between.find_first_of("\n\r") != between.npos || between.find("\u2028") != between.npos ||
         between.find("\u2029") != between.npos;
}

bool is_misread(Node node, std::string_view text) {
  switch (node.kind()) {
    case Kind::token:
      // Outside a module, it starts a comment.
      if (node.text() == "<") return text.substr(node.begin()).starts_with("<!--");
      // A line end after one of these ends the statement, even before a bracket or a sign.
      return node.text().size() >= 5 &&
             is_one_of(node.text(), {"return", "yield", "break", "continue", "async"}) &&
             ends_line_before_next(node, text);
    case Kind::update:
      return !node.first_child().is(Kind::token) && ends_line_before_next(node.first_child(), text);
    // After these it does not.
    case Kind::class_field:
      return !node[Field::value] && is_one_of(node[Field::property].text(), {"get", "set", "static"}) &&
             !node.next_sibling().is(Kind::token);
    case Kind::statement: return node.text() == "let";
    default: return false;
  }
}

// The shell takes a backslash and a line end out of a word. Its grammar ends the word there.
bool is_cut_by_continuation(Node node, std::string_view text) {
  std::string_view rest = text.substr(node.end());
  if (node.weight() > 1 || node.text().empty() || !rest.starts_with("\\\n")) return false;
  if (node.next_sibling() && is_one_of(node.parent().type(), {"string", "heredoc_body"})) return false;
  while (rest.starts_with("\\\n")) rest.remove_prefix(2);
  const bool is_operator = node.is(Kind::token) && node.text().find_first_of(";&|(<>") != text.npos;
  return !is_operator && !rest.empty() && std::string_view(" \t\n;&|)<>").find(rest.front()) == text.npos;
}

}  // namespace

std::optional<std::string> respelled_for(Grammar grammar, std::string_view text) {
  std::optional<std::string> copy;
  const auto put = [&](std::size_t at, char character) {
    if (!copy) copy.emplace(text);
    (*copy)[at] = character;
  };
  // Python ends a line, and so a comment, at a carriage return too.
  for (std::size_t at = 0; grammar == Grammar::python && (at = text.find('\r', at)) != text.npos; ++at) {
    if (!text.substr(at).starts_with("\r\n")) put(at, '\n');
  }
  // The shell's grammar takes a line like `\curl URL` for more arguments of the line before.
  for (std::size_t at = 0; grammar == Grammar::shell && (at = text.find("\n\\", at)) != text.npos; ++at) {
    const auto next = static_cast<unsigned char>(at + 2 < text.size() ? text[at + 2] : '\0');
    if ((std::isalpha(next) != 0 || next == '\n') && !text.substr(0, at).ends_with('\\')) put(at + 1, ' ');
  }
  return copy;
}

std::optional<std::uint32_t> first_misreading(const SyntaxTree& tree) {
  if (tree.grammar() != Grammar::javascript && tree.grammar() != Grammar::shell) return std::nullopt;
  const auto is_wrong = tree.grammar() == Grammar::shell ? is_cut_by_continuation : is_misread;
  for (NodeId id = 0; id < tree.size(); ++id) {
    if (is_wrong(tree[id], tree.text())) return tree[id].begin();
  }
  return std::nullopt;
}

}  // namespace rea::scripts
