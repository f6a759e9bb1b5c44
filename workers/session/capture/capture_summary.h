#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "workers/session/json/json_view.h"

namespace rea::capture {

// What a Process Capture says that the program did, in a few kilobytes.
CanonicalJson summarize_capture(const JsonView& record);

// The last lines of its last screen.
std::vector<std::string> last_screen_lines(const JsonView& record, std::size_t count);

}  // namespace rea::capture
