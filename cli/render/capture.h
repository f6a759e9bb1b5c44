#pragma once

#include <string>

#include "cli/render/render.h"

namespace rea::cli {

std::string render_capture(const Json& evidence, const Style& style);
std::string render_capture_comparison(const Json& evidence, const Style& style);

// A capture's terminal as an asciicast, version 2.
std::string render_asciicast(const Json& evidence, const Style& style);

}  // namespace rea::cli
