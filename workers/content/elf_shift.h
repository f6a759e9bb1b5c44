#pragma once

#include <string_view>

namespace rea::content {

// A build id of another length pushes the loader's tables along. True if that is all that differs
// between two 64-bit little-endian ELF files: every other section has the same bytes, only tables
// moved, and each number that changed is the new place of one of them.
bool differ_only_in_build_id_length(std::string_view before, std::string_view after);

}  // namespace rea::content
