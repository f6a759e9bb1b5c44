#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

// Syntax trees of JavaScript, Python and shell scripts. A tree is one array in source order, so that it is
// walked by a loop, however deep it is.
namespace rea::scripts {

enum class Grammar : std::uint8_t { javascript, python, shell };

// The constructs that JavaScript and Python share have one kind. Node::type() has the grammar's own name.
// clang-format off
enum class Kind : std::uint8_t {
  none, other, token, error,
  identifier, property, shorthand, shorthand_pattern, label,
  string, template_string, substitution, adjacent_strings, number, regex, markup,
  call, construct, arguments, keyword_argument, member, subscript,
  binary, unary, update, ternary, await, parenthesized, sequence, array, object, pair,
  assignment, augmented_assignment, declarator, var_declaration, lexical_declaration,
  object_pattern, array_pattern, pair_pattern, default_pattern, rest_pattern, as_pattern, as_target,
  function_declaration, function, arrow, method, parameters,
  class_declaration, class_expression, class_body, class_field, static_block,
  program, block, statement, if_statement, else_clause, loop, for_loop, for_in, catch_clause, with_statement,
  labeled, switch_body, switch_case,
  import, import_from, import_clause, import_specifier, namespace_import, dotted_name,
  export_statement, export_specifier,
};

// The part that a node plays in its parent.
enum class Field : std::uint8_t {
  none, name, value, left, right, sign, function, arguments, object, property, index, key, body, parameters,
  source, alias, keyword, condition, consequence, alternative, argument, redirect, destination, variable,
};
// clang-format on

// Bytes [begin, end) of a text.
struct Range {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

using NodeId = std::uint32_t;
class Node;

class SyntaxTree {
 public:
  // A tree takes up to 60 bytes for each byte of minified code while it is built.
  static constexpr std::size_t default_memory = std::size_t{1} << 30;

  // Nothing if it would take more memory than that, or far more work than scripts of its size do. The text
  // must outlive the tree.
  static std::optional<SyntaxTree> parse(std::string_view text, Grammar grammar,
                                         std::size_t most_memory = default_memory);

  [[nodiscard]] Grammar grammar() const { return grammar_; }
  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] NodeId size() const { return entries_.size(); }
  [[nodiscard]] Node operator[](NodeId id) const;
  [[nodiscard]] Node root() const;

  // Comments are not among the nodes.
  [[nodiscard]] std::span<const Range> comments() const { return comments_; }
  // Where the first syntax error lies. From there on, the tree is the parser's best guess.
  [[nodiscard]] std::optional<std::uint32_t> first_error() const { return first_error_; }

 private:
  friend class Node;
  friend class TreeBuilder;

  struct Entry {
    Range range;
    NodeId parent = 0;
    NodeId after = 0;  // the first node that is not a descendant
    std::uint16_t symbol = 0;
    Kind kind = Kind::none;
    Field field = Field::none;
  };

  Grammar grammar_ = Grammar::javascript;
  std::string_view text_;
  std::vector<Entry> entries_;
  std::vector<Range> comments_;
  std::optional<std::uint32_t> first_error_;
};

// A node, or the lack of one, which has no kind, text or relatives. The tree must not move.
class Node {
 public:
  Node() = default;
  Node(const SyntaxTree& tree, NodeId id) : tree_(&tree), id_(id) {}

  explicit operator bool() const { return tree_ != nullptr; }
  bool operator==(const Node&) const = default;

  [[nodiscard]] NodeId id() const { return id_; }
  [[nodiscard]] NodeId after() const { return entry().after; }
  // How many nodes it has, which neither names nor layout change.
  [[nodiscard]] NodeId weight() const { return after() - id_; }
  [[nodiscard]] Kind kind() const { return entry().kind; }
  [[nodiscard]] Field field() const { return entry().field; }
  [[nodiscard]] std::string_view type() const;
  [[nodiscard]] std::uint32_t begin() const { return entry().range.begin; }
  [[nodiscard]] std::uint32_t end() const { return entry().range.end; }
  [[nodiscard]] std::string_view text() const {
    return tree_ != nullptr ? tree_->text_.substr(begin(), end() - begin()) : std::string_view();
  }

  template <class... Kinds>
  [[nodiscard]] bool is(Kinds... kinds) const {
    const Kind own = kind();
    return ((own == kinds) || ...);
  }
  [[nodiscard]] bool is_token(std::string_view spelling) const {
    return is(Kind::token) && text() == spelling;
  }
  [[nodiscard]] bool is_function() const {
    return is(Kind::function_declaration, Kind::function, Kind::arrow, Kind::method);
  }

  [[nodiscard]] Node parent() const { return id_ == 0 ? Node() : Node(*tree_, entry().parent); }
  [[nodiscard]] Node first_child() const { return weight() > 1 ? Node(*tree_, id_ + 1) : Node(); }
  [[nodiscard]] Node next_sibling() const {
    return after() < parent().after() ? Node(*tree_, after()) : Node();
  }

  // These pass over punctuation and keywords.
  [[nodiscard]] Node first() const { return first_child().this_or_next(); }
  [[nodiscard]] Node next() const { return next_sibling().this_or_next(); }
  [[nodiscard]] Node last() const;

  [[nodiscard]] Node operator[](Field field) const;
  // Without brackets and `await`, and for `(a, b)`, b.
  [[nodiscard]] Node unwrapped() const;

 private:
  [[nodiscard]] const SyntaxTree::Entry& entry() const {
    static constexpr SyntaxTree::Entry absent{{0, 0}, 0, 0, 0, Kind::none, Field::none};
    return tree_ != nullptr ? tree_->entries_[id_] : absent;
  }
  [[nodiscard]] Node this_or_next() const;

  const SyntaxTree* tree_ = nullptr;
  NodeId id_ = 0;
};

inline Node SyntaxTree::operator[](NodeId id) const {
  return {*this, id};
}
inline Node SyntaxTree::root() const {
  return {*this, 0};
}

// Calls `enter` with each node of a subtree before its descendants, and `leave` after them. If `enter`
// returns false, both those and `leave` are skipped.
template <class Enter, class Leave>
void walk(Node top, Enter enter, Leave leave) {
  for (Node node = top; node;) {
    if (enter(node)) {
      if (const Node child = node.first_child()) {
        node = child;
        continue;
      }
      leave(node);
    }
    while (node != top && !node.next_sibling()) leave(node = node.parent());
    node = node == top ? Node() : node.next_sibling();
  }
}

// Whether two scripts differ in nothing but comments and layout. Never for one with a syntax error.
bool have_same_code(const SyntaxTree& one, const SyntaxTree& other);

}  // namespace rea::scripts
