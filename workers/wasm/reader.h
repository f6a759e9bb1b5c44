#pragma once

#include "workers/bytecode/module.h"

namespace rea::wasm {

std::unique_ptr<bytecode::Module> read_module(std::string_view path, std::string_view bytes);

inline constexpr bytecode::Format format{"wasm", "WebAssembly", read_module};

}  // namespace rea::wasm
