#pragma once

#include <string>
#include <string_view>

namespace rea::cli {

// For bash, fish or zsh: commands, flags and their choices from the catalog, and otherwise paths.
std::string completion_script(std::string_view shell);

}  // namespace rea::cli
