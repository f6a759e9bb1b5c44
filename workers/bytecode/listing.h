#pragma once

#include <string>

#include "workers/bytecode/module.h"

namespace rea::bytecode {

// For a procedure of `size` bytes at `address`.
engine::Body body_of(const Code& code, engine::Address address, std::uint32_t size);

// All of it, with labels for addresses and with its mentions still marked.
std::string listing_of(const Code& code);

}  // namespace rea::bytecode
