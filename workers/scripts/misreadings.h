#pragma once

// Where a grammar accepts a script, but reads it otherwise than its interpreter does.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "workers/scripts/tree.h"

namespace rea::scripts {

// A text of the same length and meaning that the grammar reads rightly, if `text` is not one.
std::optional<std::string> respelled_for(Grammar grammar, std::string_view text);

// The first line end or comment that JavaScript or the shell takes otherwise than the tree says.
std::optional<std::uint32_t> first_misreading(const SyntaxTree& tree);

}  // namespace rea::scripts
