#pragma once

#include <string_view>

namespace rea::hopper {

// The text of bridge.py, which the build embeds.
extern const std::string_view bridge_source;

}  // namespace rea::hopper
