#include "workers/scripts/layout.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "ipc/shared/words.h"

namespace rea::scripts {
namespace {

// In nodes. What is heavier than this takes several lines.
constexpr NodeId heavy_object = 18;
constexpr NodeId heavy_expression = 44;
constexpr std::uint32_t tokens_of_a_long_line = 40;
constexpr std::uint32_t deepest_level = 40;

bool is_verbatim(Node node) {
  return node.is(Kind::template_string, Kind::markup);
}

bool is_closer(Node node) {
  return node.is_token("}") || node.is_token("]") || node.is_token(")");
}

bool is_body_of_statement(Node node) {
  return (node.field() == Field::consequence && node.parent().is(Kind::if_statement)) ||
         (node.field() == Field::body &&
          node.parent().is(Kind::loop, Kind::for_loop, Kind::for_in, Kind::with_statement));
}

bool lacks_semicolon(Node node, Node last) {
  if (last.is_token(";")) return false;
  if (node.is(Kind::export_statement))
    return !node.last().is(Kind::function_declaration, Kind::class_declaration);
  return node.is(Kind::statement, Kind::var_declaration, Kind::lexical_declaration, Kind::import,
                 Kind::class_field) ||
         (node.is(Kind::loop) && node.first_child().is_token("do"));
}

bool clings_to_next(Node token, Node next) {
  if (!token.is(Kind::token) && token.text() != "?.") return false;
  const std::string_view text = token.text();
  const Node parent = token.parent();
  if (parent.is(Kind::unary, Kind::update) && token == parent.first_child())
    return text.size() <= 2 && !((text == "+" || text == "-") && next.text().starts_with(text));
  if (text == "{") return next.is_token("}") || parent.parent().is(Kind::markup);
  return is_one_of(text, {"(", "[", ".", "?.", "...", "${", "@"});
}

bool clings_to_last(Node node, Node last) {
  const Node parent = node.parent();
  if (node.is(Kind::template_string)) return node.field() == Field::arguments;
  if (!node.is(Kind::token)) return node.text() == "?.";
  const std::string_view text = node.text();
  if (text == "(")
    return parent.is(Kind::arguments) ||
           (parent.is(Kind::parameters) && !parent.parent().is(Kind::arrow) && !last.is_token("function"));
  if (text == "[") return parent.is(Kind::subscript);
  if (text == ":") return !parent.is(Kind::ternary);
  if (text == "}") return parent.is(Kind::substitution) || parent.parent().is(Kind::markup);
  if (text == ".") return !last.is(Kind::number);
  if (text == "*") return last.is_token("function") || last.is_token("yield");
  return parent.is(Kind::update) ? node != parent.first_child() : is_one_of(text, {")", "]", ",", ";"});
}

class Typesetter {
 public:
  Typesetter(const SyntaxTree& tree, Node top, const LayoutOptions& options)
      : source_(tree.text()), top_(top), options_(options), comments_(tree.comments()) {
    const std::uint32_t begin = top.id() == 0 ? 0 : top.begin();
    comments_ = {std::ranges::lower_bound(comments_, begin, {}, &Range::begin), comments_.end()};
  }

  Layout run() && {
    walk(top_, [&](Node node) { return enter(node); }, [&](Node node) { leave(node); });
    break_to_ = 0;
    if (top_.id() == 0) write_comments_before(source_.size(), top_);
    if (!layout_.text.empty()) layout_.text += '\n';
    return std::move(layout_);
  }

 private:
  struct Frame {
    std::uint32_t level = 0;  // of the line that the node starts on
    Node previous;            // the latest of its children
    std::uint32_t items = 0;
  };

  bool enter(Node node) {
    const Node parent = node.parent();
    if (node.is_token(";") && parent.is(Kind::class_body)) return false;
    Frame frame;
    if (node != top_) {
      Frame& outer = frames_.back();
      if (is_verbatim(parent)) {
        write_verbatim(outer.previous ? outer.previous.end() : parent.begin(), node.begin(), node);
      } else if (const auto deeper = break_before(node, outer)) {
        break_to_ = std::min(outer.level + *deeper, deepest_level);
      }
      outer.previous = node;
      const bool is_flush = node.is(Kind::block, Kind::class_body, Kind::switch_body) ||
                            (node.is(Kind::ternary) && node.field() == Field::alternative);
      frame.level = break_to_.value_or(is_flush ? outer.level : level_);
      if (node.is(Kind::ternary) && is_flush) frame.level = outer.level;
    }
    if (node.field() == Field::body && parent.is_function() && parent != top_ && options_.stand_in) {
      if (const std::string text = options_.stand_in(parent); !text.empty()) {
        write(node, text);
        skip_comments_before(node.end());
        return false;
      }
    }
    if (node.is(Kind::unary) && (node.text() == "!0" || node.text() == "!1")) {
      write(node, node.text() == "!0" ? "true" : "false");
      return false;
    }
    if (node.weight() == 1) {
      if (!node.is(Kind::program)) write_leaf(node);
      return false;
    }
    if (node.is(Kind::template_string)) start(node);
    frames_.push_back(frame);
    return true;
  }

  void leave(Node node) {
    if (is_verbatim(node)) {
      write_verbatim(frames_.back().previous.end(), node.end(), node);
      is_glued_ = false;
      last_ = node;
    }
    frames_.pop_back();
    if (lacks_semicolon(node, last_) && !has_added_semicolon_) {
      layout_.text += ';';
      has_added_semicolon_ = true;
    }
  }

  // How much deeper than its parent the line is that `node` starts, if it starts one.
  std::optional<std::uint32_t> break_before(Node node, Frame& frame) const {
    const Node parent = node.parent();
    const Node previous = frame.previous;
    const bool follows_comma = previous.is_token(",");
    const auto when = [](bool breaks, std::uint32_t deeper = 1) {
      return breaks ? std::optional(deeper) : std::nullopt;
    };
    switch (parent.kind()) {
      case Kind::program: return 0;
      case Kind::error:
        return when(previous.is(Kind::statement, Kind::function_declaration, Kind::var_declaration,
                                Kind::lexical_declaration),
                    0);
      case Kind::block:
      case Kind::class_body:
      case Kind::switch_body:
        return is_closer(node) ? when(!previous.is_token("{"), 0) : when(bool(previous));
      case Kind::switch_case:
        return when(node.field() == Field::body && !(node.is(Kind::block) && previous.is_token(":")));
      case Kind::else_clause: return when(previous && !node.is(Kind::block, Kind::if_statement));
      case Kind::object:
      case Kind::object_pattern:
      case Kind::array: {
        const bool is_heavy = parent.weight() > (parent.is(Kind::object) ? heavy_object : heavy_expression);
        if (!is_heavy || !previous || node.is_token(",")) return std::nullopt;
        if (is_closer(node)) return 0;
        // Numbers and names fill their lines.
        const bool is_small = parent.is(Kind::array) && node.weight() <= 3 && !node.is(Kind::string);
        frame.items = is_small ? frame.items + 1 : 0;
        return when(!is_small || frame.items % 12 == 1);
      }
      case Kind::var_declaration:
      case Kind::lexical_declaration:
        if (follows_comma && node.weight() > 2 && !parent.parent().is(Kind::for_loop)) return 1;
        break;
      case Kind::sequence:
        if (follows_comma && parent.parent().is(Kind::statement))
          return parent.begin() == parent.parent().begin() ? 0 : 1;
        if (follows_comma && parent.weight() > heavy_expression) return 1;
        break;
      case Kind::ternary: return when(node.is(Kind::token) && parent.weight() > heavy_expression);
      case Kind::binary:
        if (node.field() == Field::right && is_one_of(previous.text(), {"&&", "||", "??"}) &&
            tokens_on_line_ > 8 && parent.weight() > heavy_expression)
          return 1;
        return when(node.field() == Field::right && tokens_on_line_ > tokens_of_a_long_line);
      default: break;
    }
    if (is_body_of_statement(node)) return when(!node.is(Kind::block));
    if (node.is(Kind::else_clause) || (node.is_token("while") && previous))
      return when(!previous.is(Kind::block), 0);
    return when(tokens_on_line_ > tokens_of_a_long_line &&
                (follows_comma || (node.is_token(".") && previous.is(Kind::call))));
  }

  void write_leaf(Node node) {
    if (!node.is(Kind::identifier, Kind::shorthand, Kind::shorthand_pattern, Kind::label))
      return write(node, node.text());
    const std::string_view other = options_.new_name ? options_.new_name(node) : "";
    const std::string_view name = other.empty() ? node.text() : other;
    const bool spells_out =
        (options_.spells_out_shorthands || name != node.text()) && node.text() != "__proto__";
    const bool is_alone = node.parent().weight() == 2;
    start(node);
    if (spells_out && node.is(Kind::shorthand, Kind::shorthand_pattern))
      layout_.text.append(node.text()) += ": ";
    if (spells_out && is_alone && node.parent().is(Kind::import_specifier))
      layout_.text.append(node.text()) += " as ";
    layout_.names.push_back({static_cast<std::uint32_t>(layout_.text.size()), node.id()});
    layout_.text += name;
    if (spells_out && is_alone && node.parent().is(Kind::export_specifier))
      layout_.text.append(" as ").append(node.text());
  }

  void write(Node node, std::string_view text) {
    if (text.empty()) return;
    start(node);
    append(text, node);
  }

  // Writes what comes between the last token and this one.
  void start(Node node) {
    const bool follows_comment = write_comments_before(node.begin(), node);
    separate(node, follows_comment || !(std::exchange(is_glued_, false) || clings_to_next(last_, node) ||
                                        clings_to_last(node, last_)));
    last_ = node;
    has_added_semicolon_ = false;
    ++tokens_on_line_;
  }

  void separate(Node node, bool has_space) {
    if (!break_to_ && !layout_.lines.empty()) {
      if (has_space) layout_.text += ' ';
      return;
    }
    level_ = std::exchange(break_to_, std::nullopt).value_or(0);
    if (!layout_.lines.empty()) layout_.text += '\n';
    layout_.lines.push_back({static_cast<std::uint32_t>(layout_.text.size()), 2 * level_, node.id()});
    layout_.text.append(std::size_t{2} * level_, ' ');
    tokens_on_line_ = 0;
  }

  bool write_comments_before(std::uint32_t offset, Node node) {
    bool has_written = false;
    for (; !comments_.empty() && comments_.front().begin < offset; comments_ = comments_.subspan(1)) {
      const std::string_view comment =
          source_.substr(comments_.front().begin, comments_.front().end - comments_.front().begin);
      const std::optional<std::uint32_t> level = break_to_;
      if (level && is_closer(node)) break_to_ = *level + 1;
      separate(node, true);
      append(comment, node);
      if (level || comment.starts_with("//")) break_to_ = level.value_or(std::min(level_ + 1, deepest_level));
      has_written = true;
    }
    return has_written;
  }

  void skip_comments_before(std::uint32_t offset) {
    while (!comments_.empty() && comments_.front().begin < offset) comments_ = comments_.subspan(1);
  }

  void write_verbatim(std::uint32_t begin, std::uint32_t end, Node node) {
    // The first child of an element is spaced as the element would be.
    if (begin == end && node.begin() == node.parent().begin()) return;
    if (layout_.lines.empty()) separate(node, false);
    append(source_.substr(begin, end - begin), node);
    skip_comments_before(end);
    is_glued_ = true;
  }

  void append(std::string_view text, Node node) {
    for (std::size_t end = 0; (end = text.find('\n')) != text.npos; text.remove_prefix(end + 1)) {
      layout_.text += text.substr(0, end + 1);
      layout_.lines.push_back({static_cast<std::uint32_t>(layout_.text.size()), 0, node.id()});
      tokens_on_line_ = 0;
    }
    layout_.text += text;
  }

  std::string_view source_;
  Node top_;
  const LayoutOptions& options_;
  std::span<const Range> comments_;  // that are still to come
  Layout layout_;
  std::vector<Frame> frames_;
  std::optional<std::uint32_t> break_to_;  // the level of the line that the next token starts
  std::uint32_t level_ = 0;
  std::uint32_t tokens_on_line_ = 0;
  Node last_;
  bool is_glued_ = false;
  bool has_added_semicolon_ = false;
};

}  // namespace

Layout lay_out(const SyntaxTree& tree, Node top, const LayoutOptions& options) {
  return Typesetter(tree, top, options).run();
}

}  // namespace rea::scripts
