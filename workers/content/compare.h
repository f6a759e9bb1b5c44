#pragma once

#include <optional>
#include <string>

#include "ipc/content.h"

namespace rea::content {

// How `after` differs from `before`, which an added file lacks.
Report compare(const Question& question, std::optional<std::string> before, std::string after);

}  // namespace rea::content
