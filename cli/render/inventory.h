#pragma once

#include <string>

#include "cli/render/render.h"

namespace rea::cli {

// Each takes the command's Evidence record.
std::string render_inventory(const Json& record, const Style& style);
std::string render_version_run(const Json& record, const Style& style);

}  // namespace rea::cli
