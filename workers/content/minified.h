#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/content/fragments.h"
#include "workers/edits/sequence_diff.h"

namespace rea::content {

// Two builds of minified JavaScript, laid out and compared with the old one's variables under their new
// names. Variables are paired one to one, so two lines are equal only if they use the same variables alike.
struct AlignedScripts {
  AlignedScripts() = default;
  AlignedScripts(const AlignedScripts&) = delete;  // the fragments are views of the texts
  AlignedScripts& operator=(const AlignedScripts&) = delete;

  std::string before;
  std::string after;
  Fragments old_lines;
  Fragments new_lines;
  EditScript script;
  std::vector<std::uint32_t> function_of_line;  // of the new build, among `functions`
  std::vector<std::string> functions;
  bool has_renames = false;
  std::vector<std::string> observable_renames;  // "a → b", where running code could tell; the gravest first
  std::vector<std::string> redealt_names;       // likewise, where both names are as short as a minifier's
};

// False if either has a syntax error or is too large to parse.
bool align_scripts(AlignedScripts& aligned, std::string_view before, std::string_view after);

}  // namespace rea::content
