#pragma once

#include "cli/render/render.h"

// The analysis commands' results, as text.
namespace rea::cli {

std::string render_overview(const Json& record, const Style& style);
std::string render_imports(const Json& record, const Style& style);
std::string render_exports(const Json& record, const Style& style);
std::string render_search(const Json& record, const Style& style);
std::string render_trace(const Json& record, const Style& style);
std::string render_xrefs(const Json& value, const Style& style);
std::string render_function(const Json& record, const Style& style);
std::string render_pseudocode(const Json& record, const Style& style);
std::string render_c_file(const Json& record, const Style& style);

}  // namespace rea::cli
