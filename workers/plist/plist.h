#pragma once

// libplist recurses without a limit, and copies each value for every reference to it. So a property list is
// measured before the library sees it.

#include <plist/plist.h>

#include <memory>
#include <string>
#include <string_view>

namespace rea {

using Plist = std::unique_ptr<void, decltype(&plist_free)>;

// The limit that it is over, as in "is nested more than 256 deep". Empty if there is none.
std::string plist_excess(std::string_view bytes, unsigned max_depth = 256);

// Of XML or the binary form. Null if it is damaged or over a limit.
Plist parse_plist(std::string_view bytes);

}  // namespace rea
