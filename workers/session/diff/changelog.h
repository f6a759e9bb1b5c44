#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "workers/session/diff/finding.h"

namespace rea::explain {

// One line that stands for a changelog's new text: its first entry about security, or else its first.
std::optional<content::Hunk> gist_of_changelog(const content::Report& report);

// What the publisher says about a release. It may be false, so it orders findings and never sets a level.
class Changelog {
 public:
  void read(const content::Report& report);

  // Adds weight to the files, functions and hunks that it names.
  void raise_what_it_names(std::span<Finding> findings, std::string_view package_name) const;

  std::vector<std::string> advisories;  // as they come, each once

 private:
  std::unordered_map<std::string, int> names_;   // of code, with the weight that each gives
  std::unordered_map<std::string, int> topics_;  // the other words of entries about security, in lower case
};

}  // namespace rea::explain
