#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ipc/content.h"
#include "workers/content/signals.h"

// What class and DEX files can do, from the calls in their methods. The code worker compares those methods.
namespace rea::content {

bool is_bytecode(std::string_view bytes);

// `is_partial` is set if some of the file could not be read.
std::vector<Sighting> find_bytecode_capabilities(std::string_view bytes, bool& is_partial);

// Records the capabilities of each class that its old version lacked.
void observe_bytecode(Report& report, std::optional<std::string_view> before, std::string_view after);

}  // namespace rea::content
