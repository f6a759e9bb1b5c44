#pragma once

#include <span>

#include "workers/javascript/script_index.h"

namespace rea::javascript {

struct IndexedScript {
  const engine::File* file = nullptr;
  ScriptIndex index;
};

// Follows each script's uses of others, and lists the rest as imports, which get addresses from `imports` on.
// Gives the end of those.
Address link(engine::Index& program, std::span<const IndexedScript> scripts, Address imports);

// `specifier` as it is seen from the file at `path`.
std::string path_beside(std::string_view path, std::string_view specifier);

}  // namespace rea::javascript
