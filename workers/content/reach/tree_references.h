#pragma once

#include <string_view>

#include "workers/content/reach/references.h"
#include "workers/scripts/script.h"

namespace rea::content {

// Records what a parsed JavaScript or Python script loads, runs, reads and mentions. False if it has a syntax
// error or nests too deep, so that some of that may be missing.
bool read_tree(References& references, scripts::Script& script, std::string_view path);

}  // namespace rea::content
