#pragma once

#include <span>
#include <string>

namespace rea::cli {

// Does what the command line says and returns the exit status. Call it on the main thread, first.
int run(std::span<const std::string> words);

}  // namespace rea::cli
