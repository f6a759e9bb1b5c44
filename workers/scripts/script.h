#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "workers/scripts/excerpt.h"
#include "workers/scripts/values.h"

namespace rea::scripts {

// A JavaScript or Python script, or an excerpt of one, with its names resolved.
class Script {
 public:
  // Null if it cannot be parsed within the memory. The text must outlive the script.
  static std::unique_ptr<Script> parse(std::string_view text, Grammar grammar,
                                       std::size_t most_memory = SyntaxTree::default_memory);
  static std::unique_ptr<Script> parse(Excerpt excerpt, Grammar grammar, std::size_t most_memory);

  Script(std::unique_ptr<Excerpt> excerpt, SyntaxTree parsed)
      : tree(std::move(parsed)), scopes(tree), values(tree, scopes), excerpt_(std::move(excerpt)) {}
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;

  // Where a node lies in the whole script.
  [[nodiscard]] Range range_of(Node node) const;

  const SyntaxTree tree;
  const Scopes scopes;
  Values values;

 private:
  std::unique_ptr<Excerpt> excerpt_;
};

}  // namespace rea::scripts
