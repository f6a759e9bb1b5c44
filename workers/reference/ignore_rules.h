#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace rea::reference {

// Patterns in the syntax of .gitignore, but blind to case. They are matched by RE2, so that no
// pattern in a hostile tree can take exponential time.
class IgnoreRules {
 public:
  IgnoreRules();
  ~IgnoreRules();

  // One pattern a line. A later pattern overrides an earlier one.
  void add(std::string_view lines);

  // `path` itself is never taken for a folder: `x/` keeps the entry x and excludes what is in it.
  [[nodiscard]] bool excludes(std::string_view path) const;

 private:
  struct Rule {
    std::unique_ptr<re2::RE2> pattern;
    bool reinstates;
    bool folders_only;
  };

  void add_pattern(std::string_view pattern);
  [[nodiscard]] bool last_match_excludes(std::string_view path, bool is_folder) const;

  std::vector<Rule> rules_;
};

}  // namespace rea::reference
