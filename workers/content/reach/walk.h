#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "workers/content/reach/references.h"
#include "workers/content/reach/tree.h"

namespace rea::content {

// So that a file which both packages hold is read once. By its bytes' address, its place and how it is read.
using ReferenceCache = std::map<std::tuple<const char*, std::string, Language, Scrutiny>, References>;

// Follows references outwards from every hook, manifest and piece of code. `places` are in their own case.
std::vector<Use> walk(Tree& tree, const std::vector<std::string>& places, ReferenceCache& cache);

}  // namespace rea::content
