#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ipc/shared/paths.h"

namespace rea::explain {

// Whether `path` is `prefix` or lies beneath it. Everything lies beneath "".
bool lies_under(std::string_view path, std::string_view prefix);

// Whether a link at `path` leads out of the package.
bool leaves_package(std::string_view path, std::string_view link_target);

// What was typed for a path, without the slashes and dots around it. Empty for the whole package.
std::string_view tidy_path(std::string_view typed);

// The one of `paths` that ends in `typed`. Else it throws, and says `none_has` it, or how many do.
std::string path_ending_in(std::string_view typed, std::span<const std::string> paths,
                           std::string_view none_has);

}  // namespace rea::explain
