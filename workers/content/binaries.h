#pragma once

#include <optional>
#include <string_view>

#include "ipc/content.h"
#include "workers/content/noise.h"

namespace rea::content {

// Compares content that is not text. The code of an executable is the native engine's to read.
void compare_binaries(Report& report, const Question& question, const NoiseProver& prover,
                      std::optional<std::string_view> before, std::string_view after);

}  // namespace rea::content
