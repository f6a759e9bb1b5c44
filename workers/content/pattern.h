#pragma once

#include <re2/re2.h>

#include <cassert>
#include <functional>
#include <string>
#include <string_view>

namespace rea::content {

// A regular expression over bytes, since a file need not be UTF-8. RE2 runs in linear time on any
// input.
class Pattern : public RE2 {
 public:
  explicit Pattern(const std::string& expression) : RE2(expression, RE2::Latin1) { assert(ok()); }

  // Calls `visit` with each match in turn until it returns false.
  template <class Visit>
  void each_match(std::string_view text, Visit visit) const {
    re2::StringPiece found;
    for (std::size_t at = 0; at < text.size() && Match(text, at, text.size(), UNANCHORED, &found, 1);) {
      if (!visit(std::string_view(found.data(), found.size()))) return;
      at = found.data() - text.data() + found.size() + (found.empty() ? 1 : 0);
    }
  }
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
