#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rea {

// A pattern for logical paths. `*`, `?` and `[a-z]` stay within a component and match leading dots,
// `**` is any number of components, `{a,b}` is either, and a backslash makes the next character plain.
// As in .gitignore, a pattern without a slash matches the last component at any depth.
class PathGlob {
 public:
  // Throws invalid_request.
  explicit PathGlob(std::string_view pattern);

  [[nodiscard]] bool matches(std::string_view path) const;
  // False only if nothing inside the folder or archive at `path` can match.
  [[nodiscard]] bool may_match_beneath(std::string_view path) const;

 private:
  std::vector<std::vector<std::u32string>> alternatives_;  // each split into components
};

}  // namespace rea
