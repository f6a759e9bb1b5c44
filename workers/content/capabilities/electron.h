#pragma once

#include <optional>
#include <string_view>

#include "ipc/content.h"

namespace rea::content {

// Records what a script of an Electron application sets up, and its older version did not: its processes,
// what it exposes to pages, its IPC channels, the preferences that weaken a window, and the native add-ons
// that it loads.
void compare_electron_scripts(Report& report, std::string_view path, std::optional<std::string_view> before,
                              std::string_view after);

}  // namespace rea::content
