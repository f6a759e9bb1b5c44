#pragma once

#include <string>
#include <string_view>

#include "workers/content/reach/references.h"

namespace rea::content {

// One line on what a hook does: a shell script's commands, another script's modules, a unit's program and
// user, or else its first settings.
std::string gist_of_hook(std::string_view path, std::string_view text, Language language);

// Whether it is all comments, or only activates dpkg's triggers, as a library does for ldconfig.
bool starts_nothing(std::string_view path, std::string_view text, Language language);

}  // namespace rea::content
