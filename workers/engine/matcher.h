#pragma once

#include <memory>
#include <string_view>

#include "ipc/analysis.h"

namespace re2 {
class RE2;
}

namespace rea::engine {

// The search of a ListQuery, in time linear in the text whatever the pattern.
class Matcher {
 public:
  // Throws a Failure that says what is wrong with a regular expression.
  explicit Matcher(const analysis::ListQuery& query);
  ~Matcher();

  [[nodiscard]] bool matches(std::string_view text) const;

 private:
  std::size_t shortest_match_ = 0;
  std::unique_ptr<re2::RE2> expression_;  // none matches everything
};

}  // namespace rea::engine
