#pragma once

#include <string>
#include <vector>

#include "workers/native/program.h"

namespace rea::native {

// The text around each "://" in the file, distinct and sorted. It ends with the string that holds it, where a
// search of the bytes would run on into the next string of a Go or Rust program.
std::vector<std::string> url_texts_of(const Program& program);

}  // namespace rea::native
