#pragma once

#include <string_view>
#include <vector>

#include "workers/content/signals.h"

// Capabilities that show in the names of the system's files, commands and classes, whatever the language.
namespace rea::content {

// Comments are not told from code here.
std::vector<Sighting> find_system_signs(std::string_view text);
// In a program, a class file or any other binary.
std::vector<Sighting> find_binary_signs(std::string_view bytes);

}  // namespace rea::content
