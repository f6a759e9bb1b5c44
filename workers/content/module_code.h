#pragma once

#include <optional>
#include <string_view>

#include "ipc/content.h"

// What .NET, WebAssembly and Python bytecode can do, from its calls and strings. The code worker compares it.
namespace rea::content {

// Whether the new file, and the old if there is one, are of one of those formats.
bool is_module_code(std::optional<std::string_view> before, std::string_view after);

// Records the capabilities, addresses and strings that `after` has and `before` does not.
void observe_module_code(Report& report, const Question& question, std::optional<std::string_view> before,
                         std::string_view after);

}  // namespace rea::content
