#pragma once

#include <string_view>

namespace rea::artifact {

// What an installer has Windows start by itself, one a line. A diff ranks it as taking effect unasked.
inline constexpr std::string_view autostart_entry = "[autostart]";

// Whether the text names a registry key or value, or a folder, from which Windows starts programs unasked.
bool names_autostart_place(std::string_view text);

}  // namespace rea::artifact
