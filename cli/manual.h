#pragma once

#include <string>

namespace rea::cli {

// docs/reference.md: every command, tool, resource and prompt in the catalog.
std::string markdown_reference();

// rea(1)
std::string man_page();

}  // namespace rea::cli
