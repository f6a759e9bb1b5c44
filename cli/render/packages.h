#pragma once

#include <string>

#include "cli/render/render.h"

namespace rea::cli {

std::string render_extraction(const Json& record, const Style& style);
std::string render_matches(const Json& record, const Style& style);
std::string render_excerpt(const Json& record, const Style& style);

}  // namespace rea::cli
