#pragma once

// An ar archive is read here because libarchive does not say where its parts lie, or what follows them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "workers/streams/bytes.h"

namespace rea::artifact {

inline constexpr std::string_view ar_magic = "!<arch>\n";

struct ArPart {
  std::string name;  // as the header has it
  std::optional<std::uint64_t> mode;
  Source bytes;
};

// The part that begins `rest`, which moves past it. None if no header is there.
std::optional<ArPart> take_ar_part(Source& rest);

}  // namespace rea::artifact
