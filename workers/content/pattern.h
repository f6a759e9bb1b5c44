#pragma once

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace rea::content {

// A regular expression over bytes, since a file need not be UTF-8. RE2 runs in linear time on any
// input.
class Pattern {
 public:
  explicit Pattern(const std::string& expression) : re_(expression, RE2::Latin1) { assert(re_.ok()); }

  // In these four, each of `groups` points to a string that gets the text of one group.
  template <class... Groups>
  bool is_in(std::string_view text, Groups*... groups) const {
    return RE2::PartialMatch(piece(text), re_, groups...);
  }
  template <class... Groups>
  bool matches(std::string_view whole, Groups*... groups) const {
    return RE2::FullMatch(piece(whole), re_, groups...);
  }
  // Takes a match off the start of `rest`.
  template <class... Groups>
  bool take(std::string_view& rest, Groups*... groups) const {
    return advance(rest, [&](re2::StringPiece* left) { return RE2::Consume(left, re_, groups...); });
  }
  // Takes all up to the end of the first match.
  template <class... Groups>
  bool take_next(std::string_view& rest, Groups*... groups) const {
    return advance(rest, [&](re2::StringPiece* left) { return RE2::FindAndConsume(left, re_, groups...); });
  }

  // The first match between the two offsets, or its group of that number. The text around them is context.
  template <int Group = 0>
  [[nodiscard]] std::optional<std::string_view> find(std::string_view text, std::size_t from = 0,
                                                     std::size_t to = std::string_view::npos,
                                                     RE2::Anchor anchor = RE2::UNANCHORED) const {
    std::array<re2::StringPiece, Group + 1> found;
    if (!re_.Match(piece(text), from, std::min(to, text.size()), anchor, found.data(), Group + 1))
      return std::nullopt;
    return std::string_view(found.back().data(), found.back().size());
  }

  // Calls `visit` with each match in turn until it returns false.
  template <class Visit>
  void each_match(std::string_view text, Visit visit) const {
    for (std::size_t at = 0; at < text.size();) {
      const std::optional<std::string_view> found = find(text, at);
      if (!found || !visit(*found)) return;
      at = found->data() - text.data() + found->size() + (found->empty() ? 1 : 0);
    }
  }

  // `with` may name a group, as `\1`.
  bool replace_first(std::string& text, std::string_view with) const {
    return RE2::Replace(&text, re_, piece(with));
  }
  void replace_all(std::string& text, std::string_view with) const {
    RE2::GlobalReplace(&text, re_, piece(with));
  }

 private:
  // Where RE2 takes Abseil's view, a standard one may not convert to it.
  static re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

  template <class Consume>
  static bool advance(std::string_view& rest, Consume consume) {
    re2::StringPiece left = piece(rest);
    if (!consume(&left)) return false;
    rest = {left.data(), left.size()};
    return true;
  }

  RE2 re_;
};

// One expression that matches wherever that of some row does, so that one pass can rule them all out.
template <class Rows, class ExpressionOf>
std::string alternatives(const Rows& rows, ExpressionOf expression_of) {
  std::string joined;
  for (const auto& row : rows)
    joined.append(joined.empty() ? "(?:" : "|(?:").append(std::invoke(expression_of, row)) += ')';
  return joined;
}

}  // namespace rea::content
