#pragma once

#include <string_view>
#include <vector>

#include "workers/javascript/bundles.h"
#include "workers/javascript/script_index.h"

namespace rea::javascript {

// Finds and names the procedures of a script, the first of which is its top level.
std::vector<ScriptIndex::Procedure> find_procedures(const scripts::Script& script, const Bundle& bundle,
                                                    const engine::File& file, const SourceMap* map,
                                                    std::string_view scope);

// What the source map calls the variable, or nothing.
std::string_view original_name(const scripts::Script& script, const SourceMap* map, scripts::Node name);

}  // namespace rea::javascript
