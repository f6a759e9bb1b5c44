#pragma once

#include <string_view>

#include "ipc/content.h"

namespace rea::content {

// What follows the last dot, if there is one.
std::string_view extension_of(std::string_view name);

// What a file seems to be for, by its path alone. It holds only until something is found to run the file.
Role role_of(std::string_view path);

}  // namespace rea::content
