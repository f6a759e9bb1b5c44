#pragma once

#include <vector>

#include "workers/session/diff/finding.h"

namespace rea::explain {

// Into reading order: by level; then medium findings by weight, whatever their kind, and the others by kind.
void rank(std::vector<Finding>& findings);

// Of ranked findings, the first of several that are alike comes to stand for all of them.
std::vector<Finding> grouped(std::vector<Finding> findings);

}  // namespace rea::explain
