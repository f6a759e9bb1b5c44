#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "workers/engine/program.h"

namespace rea::code {

// An engine::OpenProgram for every language that this worker reads.
std::unique_ptr<engine::Program> open_program(std::string_view language, std::span<const engine::File> files);

}  // namespace rea::code
