#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/content.h"

namespace rea::content {

// Records what a manifest or a file of settings declares anew, and a package's versions. A review asks this
// of every file, with no `before`. Returns the install scripts among them, uncut, each as "name: command".
std::vector<std::string> compare_declarations(Report& report, const Question& question,
                                              std::optional<std::string_view> before, std::string_view after);

// Each is a property list, or empty for none.
void compare_entitlements(Report& report, std::string_view before, std::string_view after);

}  // namespace rea::content
