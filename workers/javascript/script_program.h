#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "workers/engine/program.h"

namespace rea::javascript {

// By its "#!" line.
bool is_script(std::string_view bytes);

// The scripts among `files` as one program. Those that end in ".map" are their source maps.
std::unique_ptr<engine::Program> open_program(std::span<const engine::File> files);

}  // namespace rea::javascript
