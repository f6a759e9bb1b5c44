#pragma once

#include <string>
#include <string_view>

#include "workers/native/image.h"

namespace rea::native {

// The bytes of the code. It is in Intel syntax on x86, and a semicolon separates instructions.
std::string assemble(Machine machine, std::string_view source);

}  // namespace rea::native
