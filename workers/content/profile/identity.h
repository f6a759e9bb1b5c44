#pragma once

#include <optional>
#include <string_view>

#include "ipc/profile.h"

namespace rea::content {

// If the file is one in which a package describes itself.
std::optional<Identity> identity_in(std::string_view path, std::string_view bytes);

}  // namespace rea::content
