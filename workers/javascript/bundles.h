#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "workers/scripts/script.h"

namespace rea::javascript {

// The modules that a bundler has put into one script.
struct Bundle {
  // A module that is still a function, as webpack's and Browserify's are, and esbuild's and Rollup's CommonJS
  // ones.
  struct Wrapped {
    std::string name;
    std::string id;  // by which other modules load it, if they do so by a literal
    std::map<std::string, scripts::Node> exports;  // "default" is the module's own value
  };
  // One whose statements stand among those of others, after a comment that names it.
  struct Region {
    std::string name;
    scripts::Range range;
  };

  std::unordered_map<scripts::NodeId, Wrapped> wrapped;
  std::vector<Region> regions;  // in order
  // A bundler exports by getters, `define(exports, {name: () => a})`, whose names a minifier has to keep.
  std::unordered_set<scripts::NodeId> getters;
  std::unordered_map<scripts::NodeId, std::string> exported_names;  // of functions and classes
};

Bundle find_modules(scripts::Script& script);

}  // namespace rea::javascript
