#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "workers/engine/program.h"
#include "workers/javascript/source_map.h"
#include "workers/scripts/script.h"

namespace rea::javascript {

using engine::Address;

// What one script holds, before its references to others are followed.
struct ScriptIndex {
  // A function or a class; or else the top level, a module of a bundle, or one statement of a very long top
  // level.
  struct Procedure {
    engine::Symbol symbol;
    scripts::NodeId node = 0;
    bool is_region = false;  // the statements within the symbol, of which `node` is the first
    std::string alias;       // its minified name, if it is listed under a better one
  };
  // A use of something that another file, a package or the runtime has.
  struct Outward {
    Address source = 0;
    std::string module;  // empty for a global
    std::string name;    // empty for the module itself
    engine::ReferenceKind kind = engine::ReferenceKind::call;
  };
  // A module of a bundle.
  struct Module {
    Address address = 0;
    std::map<std::string, Address> functions;  // that it exports
  };
  struct ModuleCall {
    Address source = 0;
    std::string id;
    std::string function;  // empty if it is the module that is run
  };
  struct Guess {
    Address caller = 0;
    engine::Edge edge;
  };

  std::vector<Procedure> procedures;  // by address
  std::vector<analysis::Item> strings;
  std::vector<engine::Edge> edges;
  std::vector<Guess> guesses;  // calls of a method whose name only one function of the script has
  std::vector<Outward> outward;
  std::map<std::string, std::optional<Address>> exports;  // "default" is the module's own value
  std::map<std::string, Module> modules;                  // by id
  std::vector<ModuleCall> module_calls;
};

// `scope` goes before the name of each function that no module or source map places.
ScriptIndex index_script(scripts::Script& script, const engine::File& file, const SourceMap* map,
                         std::string_view scope);

// For a script that cannot be parsed: its strings, all in its top level.
ScriptIndex index_tokens(const engine::File& file);

}  // namespace rea::javascript
