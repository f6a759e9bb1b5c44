#pragma once

#include <span>
#include <string_view>

#include "workers/engine/program.h"

namespace rea::engine {

// The one symbol that `typed` is a suffix of, at a boundary such as a dot. Parameters may follow, with or
// without their packages. If there are several or none, the likeliest are offered.
analysis::NameLookup find_symbol(std::span<const Symbol> symbols, std::string_view typed);

// Whether find_symbol would count `symbol` among those that `typed` may mean.
bool may_mean(std::string_view typed, const Symbol& symbol);

}  // namespace rea::engine
