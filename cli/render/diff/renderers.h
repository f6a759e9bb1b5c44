#pragma once

#include <string>

#include "cli/render/render.h"

// The result of `rea diff` or `rea review` for a terminal, a pull request, a browser and a code scanner.
namespace rea::cli {

std::string render_diff_text(const Json& value, const Style& style);
std::string render_diff_markdown(const Json& value, const Style& style);
std::string render_diff_html(const Json& value, const Style& style);
std::string render_sarif(const Json& value, const Style& style);

}  // namespace rea::cli
