#pragma once

// A container image's changed files, by the distribution's packages that own them.

#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "workers/session/diff/examination.h"

namespace rea::explain {

struct Package;

struct Owner {
  std::string label;        // "libssl3 3.0.20 → 3.0.22"
  bool is_updated = false;  // or added or removed, so that its files are expected to differ
};
using Owners = std::map<std::string, Owner, std::less<>>;  // by the file's path

Owners owners_of(const std::array<Package, 2>& packages, std::span<const Examination> files);

void name_owners(std::vector<Finding>& findings, const Owners& owners);

// The first of an updated package's medium and low findings comes to stand for them all. The image's author
// writes the package lists, so no graver finding goes behind one. The rest are grouped as in any package.
std::vector<Finding> grouped_by_owner(std::vector<Finding> ranked, const Owners& owners);

}  // namespace rea::explain
