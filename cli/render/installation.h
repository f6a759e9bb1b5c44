#pragma once

#include "cli/render/render.h"

namespace rea::cli {

std::string render_doctor(const Json& value, const Style& style);
std::string render_setup(const Json& value, const Style& style);
std::string render_uninstall(const Json& value, const Style& style);
std::string render_capabilities(const Json& value, const Style& style);
std::string render_providers(const Json& value, const Style& style);

}  // namespace rea::cli
