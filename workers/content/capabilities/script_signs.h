#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "workers/content/signals.h"
#include "workers/scripts/script.h"

// Signs of capabilities, from the syntax trees of scripts.
namespace rea::content {

struct ScriptSigns {
  std::vector<Sighting> sightings;
  bool is_complete = true;  // false if the script, or part of it, could not be parsed
};

// Parses only what bears on a capability.
ScriptSigns find_script_signs(std::string_view text, scripts::Grammar grammar, bool is_typescript = false);
// Of a script that is parsed already. `text` is the whole of it.
ScriptSigns find_script_signs(scripts::Script& script, std::string_view text);
ScriptSigns find_shell_signs(std::string_view text);

// As much of a script as `judge` needs. With neither member set, it could not be parsed.
struct RelevantPart {
  std::unique_ptr<scripts::Script> script;
  bool is_empty = false;
};
RelevantPart parse_relevant_part(std::string_view text, scripts::Grammar grammar, bool is_typescript,
                                 const std::function<scripts::Relevance(const scripts::Token&)>& judge);

}  // namespace rea::content
