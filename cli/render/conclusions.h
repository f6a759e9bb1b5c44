#pragma once

#include "cli/render/render.h"

// The results of the commands that work on saved Evidence.
namespace rea::cli {

std::string render_bundle_comparison(const Json& value, const Style& style);
std::string render_function_comparison(const Json& value, const Style& style);
std::string render_call_paths(const Json& value, const Style& style);
std::string render_changed_behavior(const Json& value, const Style& style);
std::string render_correlations(const Json& value, const Style& style);
std::string render_verification(const Json& value, const Style& style);

}  // namespace rea::cli
