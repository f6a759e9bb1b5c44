#pragma once

#include <initializer_list>
#include <set>
#include <string>
#include <string_view>

namespace rea::content {

// Tells comments from code in excerpts of some texts, which must outlive it. In doubt, a line is code.
class Comments {
 public:
  explicit Comments(std::initializer_list<std::string_view> texts);

  // The lines of `excerpt` that are neither blank nor comments.
  [[nodiscard]] std::string code_in(std::string_view excerpt) const;

 private:
  [[nodiscard]] bool is_comment(std::string_view line) const;

  // They start like the inside of a block comment, where none is open: a cron job, or a product.
  std::set<std::string_view> starred_code_;
};

}  // namespace rea::content
