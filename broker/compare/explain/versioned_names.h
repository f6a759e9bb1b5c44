#pragma once

#include <string>
#include <string_view>

namespace rea::explain {

// `path` with a placeholder for each version and each content hash, so that libz.so.1.2.13 and
// libz.so.1.3, or main.3f9a1c2b.js and main.77be01d4.js, come out alike.
std::string without_versions(std::string_view path);

}  // namespace rea::explain
