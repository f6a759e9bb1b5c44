#include "workers/scripts/tree.h"

#include <algorithm>
#include <string>

#include "ipc/shared/words.h"

namespace rea::scripts {
namespace {

// The blanks between the children of these are part of what they mean.
bool is_literal_text(Node node, Grammar grammar) {
  if (grammar != Grammar::shell) return node.is(Kind::string, Kind::template_string, Kind::markup);
  return is_one_of(node.type(), {"string", "expansion", "heredoc_redirect", "concatenation", "array"});
}

// Whether what lies between a node's children is no more than layout.
bool has_blank_gaps(Node node, std::span<const Range>& comments, std::string_view text) {
  const Node parent = node.parent();
  const Node next = node.next_sibling();
  std::uint32_t at = node.end();
  for (const std::uint32_t end = next ? next.begin() : parent ? parent.end() : text.size(); at < end; ++at) {
    while (!comments.empty() && comments.front().end <= at) comments = comments.subspan(1);
    if (!comments.empty() && comments.front().begin <= at) {
      at = comments.front().end - 1;
    } else if (std::string_view(" \t\r\n\\").find(text[at]) == text.npos) {
      return false;
    }
  }
  return true;
}

// The shell's grammar takes `[ "$a" ="b" ]` for `[ "$a" = "b" ]`, and a backslash before a blank for a blank.
// So this is what the shell finds between a node and the next, with each run of blanks as one.
std::string shell_gap_after(Node node, std::string_view text) {
  const Node next = node.next_sibling();
  if (!next || next.begin() < node.end()) return {};
  std::string_view between = text.substr(node.end(), next.begin() - node.end());
  const bool is_operator = is_one_of(node.text(), {"|", "|&", "||", "&&", "&", ";;"}) ||
                           is_one_of(next.text(), {"|", "|&", "||", "&&", "&", ";;", ";"});
  std::string seen = is_operator ? "\n" : "";
  for (; !between.empty(); between.remove_prefix(1)) {
    if (between.starts_with("\\\n")) {
      between.remove_prefix(1);
    } else if (between[0] == '\\' || between[0] == '\r') {
      return std::string(text.substr(node.end(), next.begin() - node.end()));
    } else if (between[0] == '\n' || between[0] == '#') {
      if (between[0] == '#') between.remove_prefix(std::min(between.find('\n'), between.size() - 1));
      seen = "\n";
    } else if (seen.empty()) {
      seen = is_one_of(node.text(), {"then", "else", "do", "in", "{"}) ? "\n" : " ";
    }
  }
  return seen;
}

// The nodes that mean something, in order.
std::optional<std::vector<Node>> outline_of(const SyntaxTree& tree) {
  std::vector<Node> nodes;
  std::span<const Range> comments = tree.comments();
  bool is_accounted_for = !tree.first_error();
  const auto leave = [&](Node node) {
    is_accounted_for &= has_blank_gaps(node, comments, tree.text());
    nodes.emplace_back();
  };
  const auto enter = [&](Node node) {
    const bool is_optional = node.is_token(";") && !node.parent().is(Kind::for_loop);
    if (is_optional) return false;
    nodes.push_back(node);
    if (!is_literal_text(node, tree.grammar())) return true;
    leave(node);
    return false;
  };
  walk(tree.root(), enter, leave);
  return is_accounted_for ? std::optional(std::move(nodes)) : std::nullopt;
}

}  // namespace

Node Node::this_or_next() const {
  Node node = *this;
  while (node.is(Kind::token)) node = node.next_sibling();
  return node;
}

Node Node::last() const {
  Node found;
  for (Node child = first(); child; child = child.next()) found = child;
  return found;
}

Node Node::operator[](Field field) const {
  Node child = first_child();
  while (child && child.field() != field) child = child.next_sibling();
  return child;
}

Node Node::unwrapped() const {
  Node node = *this;
  // The bound keeps a tower of brackets linear when each level is asked.
  for (int depth = 0; depth < 64 && node.is(Kind::parenthesized, Kind::sequence, Kind::await); ++depth)
    node = node.last();
  return node;
}

bool have_same_code(const SyntaxTree& one, const SyntaxTree& other) {
  const auto ones = outline_of(one);
  const auto others = outline_of(other);
  if (!ones || !others || ones->size() != others->size()) return false;
  for (std::size_t at = 0; at < ones->size(); ++at) {
    const Node a = (*ones)[at];
    const Node b = (*others)[at];
    if (a.type() != b.type() || a.field() != b.field()) return false;
    const bool has_text = (a.weight() == 1 || b.weight() == 1) && !a.is(Kind::program, Kind::statement);
    if ((has_text || is_literal_text(a, one.grammar())) && a.text() != b.text()) return false;
    if (one.grammar() == Grammar::shell && shell_gap_after(a, one.text()) != shell_gap_after(b, other.text()))
      return false;
  }
  return true;
}

}  // namespace rea::scripts
