#pragma once

#include <cstdint>
#include <string_view>

#include "workers/dotnet/speller.h"

namespace rea::dotnet {

// The IL of the body at `address`, without its header.
std::string_view instructions_at(const Image& image, std::uint32_t address);

// Its instructions, locals and exception handlers.
void read_body(std::uint32_t address, bytecode::Module& module, Image& image, Metadata& metadata,
               Speller& speller, bytecode::Code& code);

}  // namespace rea::dotnet
