#pragma once

#include "workers/bytecode/module.h"

namespace rea::dotnet {

std::unique_ptr<bytecode::Module> read_module(std::string_view path, std::string_view bytes);

inline constexpr bytecode::Format format{"dotnet", "a .NET assembly", read_module};

}  // namespace rea::dotnet
