#pragma once

#include <string_view>

#include "ipc/search.h"
#include "workers/artifact/search/pattern.h"

namespace rea::artifact {

// Sets the three texts of `match` to that part of `text` and what is around it.
void quote_match(SearchMatch& match, std::string_view text, Extent found);

}  // namespace rea::artifact
