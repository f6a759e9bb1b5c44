#pragma once

#include <memory>
#include <span>

#include "workers/bytecode/module.h"

namespace rea::bytecode {

// Files of one format as one program. Throws a Failure if none of them can be read.
std::unique_ptr<engine::Program> open_program(const Format& format, std::span<const engine::File> files);

}  // namespace rea::bytecode
