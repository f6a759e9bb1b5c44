#pragma once

#include <string>

#include "cli/render/render.h"

namespace rea::cli {

// A review's components as a CycloneDX 1.6 bill of materials.
std::string render_cyclonedx(const Json& value, const Style& style);

}  // namespace rea::cli
