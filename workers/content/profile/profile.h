#pragma once

#include <cstdint>
#include <string_view>

#include "ipc/profile.h"

namespace rea::content {

// Lists at most `most_signs` places of each topic, and counts the rest.
Profile profile_of(const Question& question, std::string_view bytes, std::uint32_t most_signs);

}  // namespace rea::content
