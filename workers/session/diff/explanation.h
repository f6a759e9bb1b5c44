#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "workers/session/diff/components/changes.h"
#include "workers/session/diff/examination.h"
#include "workers/session/diff/finding.h"
#include "workers/session/diff/images/owners.h"

namespace rea::explain {

// An entry that differs, after matching.
struct ChangedEntry {
  std::string path;
  std::string old_path;     // if it was another
  std::string_view change;  // added, removed, changed, moved or unknown
  std::uint64_t size = 0;
  std::set<content::Noise> noise;  // if it is folded
};

// Two packages' differences, ranked and folded.
struct Explanation {
  std::vector<Finding> findings;      // in reading order
  std::vector<ChangedEntry> entries;  // files and links, by path
  std::uint64_t unchanged = 0;
  std::uint64_t not_examined = 0;  // findings of that kind, before they were grouped

  std::string package_name;  // from the outermost manifest that changed
  std::string old_version;
  std::string new_version;

  std::vector<std::string> advisories;  // that the changelogs newly name

  ComponentChanges components;

  // The hunks of folded files, in case the reader asks for one by its path.
  std::vector<Finding> folded;

  // unchanged, noise_only, changed, unknown or contradiction
  [[nodiscard]] std::string_view status() const;
};

enum class Grouping : std::uint8_t { alike_as_one, none };

// What the workers found.
struct Examined {
  std::vector<Examination> files;  // by path
  std::set<content::Topic> old_abilities;
  std::vector<Finding> gaps;  // what is not known of the packages as a whole, and an image's own findings
  ComponentChanges components;
  Owners owners;
};

Explanation explain(const Examined& examined, const Pairing& pairing, Grouping grouping);

}  // namespace rea::explain
