#pragma once

#include <string>
#include <vector>

#include "workers/native/image.h"

namespace rea::native {

// The compilers that a program says it was made with, such as "GCC: (Debian 12.2.0-14) 12.2.0".
std::vector<std::string> compilers_of(const Image& image);

}  // namespace rea::native
