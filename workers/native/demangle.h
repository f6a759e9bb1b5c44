#pragma once

#include <string>
#include <string_view>

namespace rea::native {

// The source spelling of a C++ (Itanium or Microsoft) or Rust symbol; empty if it is neither.
std::string demangle(std::string_view symbol);

}  // namespace rea::native
