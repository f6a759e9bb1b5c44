#pragma once

#include "cli/render/render.h"

namespace rea::cli {

// The result of any `rea policy` action, as text.
std::string render_policy(const Json& value, const Style& style);

}  // namespace rea::cli
