#pragma once

#include <functional>
#include <string>
#include <vector>

#include "workers/javascript/script_index.h"

namespace rea::javascript {

// A procedure laid out, each line with the address that it starts at. In a long one, the inner functions are
// left to be read by their own names, which `name_of` gives. With a source map, variables have their original
// names.
std::vector<analysis::Item> read_procedure(const scripts::Script& script, const SourceMap* map, Address base,
                                           const ScriptIndex::Procedure& procedure,
                                           const std::function<std::string(scripts::Node)>& name_of);

}  // namespace rea::javascript
