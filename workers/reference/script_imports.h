#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ipc/reference.capnp.h"

namespace rea::reference {

struct ScriptImport {
  wire::ReferenceSource::Import::Kind kind;
  std::string specifier;
  bool is_dynamic = false;
};

struct ScriptImports {
  std::vector<ScriptImport> found;
  std::string failure;  // why the list may be incomplete
};

// The modules that JavaScript or TypeScript source names by a literal. This reads tokens, not
// grammar: enough to tell code from comments, strings, templates and regular expressions.
ScriptImports find_imports(std::string_view source);

}  // namespace rea::reference
