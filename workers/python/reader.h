#pragma once

#include "workers/bytecode/module.h"

namespace rea::python {

std::unique_ptr<bytecode::Module> read_module(std::string_view path, std::string_view bytes);

inline constexpr bytecode::Format format{"pyc", "Python bytecode", read_module};

}  // namespace rea::python
