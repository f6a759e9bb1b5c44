#include "workers/scripts/script.h"

#include <algorithm>

namespace rea::scripts {

std::unique_ptr<Script> Script::parse(std::string_view text, Grammar grammar, std::size_t most_memory) {
  std::optional<SyntaxTree> parsed = SyntaxTree::parse(text, grammar, most_memory);
  return parsed ? std::make_unique<Script>(nullptr, std::move(*parsed)) : nullptr;
}

std::unique_ptr<Script> Script::parse(Excerpt excerpt, Grammar grammar, std::size_t most_memory) {
  auto kept = std::make_unique<Excerpt>(std::move(excerpt));
  std::optional<SyntaxTree> parsed = SyntaxTree::parse(kept->text(), grammar, most_memory);
  return parsed ? std::make_unique<Script>(std::move(kept), std::move(*parsed)) : nullptr;
}

Range Script::range_of(Node node) const {
  if (!excerpt_) return {node.begin(), node.end()};
  const std::uint32_t begin = excerpt_->offset_in_source(node.begin());
  return {begin, std::max(begin, excerpt_->offset_in_source(node.end()))};
}

}  // namespace rea::scripts
