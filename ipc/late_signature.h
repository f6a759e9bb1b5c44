#pragma once

#include <string_view>

namespace rea {

// An attribute of an ASAR's unpacked file: a code signature is all that sets it apart from its declared hash.
inline constexpr std::string_view signed_after_packing = "signed after packing";

}  // namespace rea
