#pragma once

// Names and texts as Windows formats store them.

#include <string>
#include <string_view>

namespace rea::artifact {

// Up to the first NUL. Half a surrogate pair becomes U+FFFD.
std::string from_utf16(std::string_view little_endian);

// Text in a code page that is not recorded: UTF-8 if it is valid as such, and otherwise Latin-1.
std::string from_code_page(std::string_view bytes);

std::string with_slashes(std::string path);

}  // namespace rea::artifact
