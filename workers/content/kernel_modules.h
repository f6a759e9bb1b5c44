#pragma once

#include <string_view>

namespace rea::content {

// Whether two Linux modules have the same code, data, relocations and symbols, and differ only in what ties
// a module to one build of the kernel: its release, symbol checksums, type information, line numbers, build
// id and signature. That is no proof of noise, since neither the types nor the signer are compared.
bool is_module_rebuilt(std::string_view before, std::string_view after);

}  // namespace rea::content
