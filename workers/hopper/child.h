#pragma once

#include <map>
#include <string>
#include <vector>

namespace rea::hopper {

// Starts `command`, which dies with this process. Its descriptors are those of `descriptors` (by
// their numbers in the child) and /dev/null for the other standard streams. A command that cannot
// be run exits with 127. This process must have one thread.
int start_child(const std::vector<std::string>& command, const std::vector<std::string>& environment,
                std::map<int, int> descriptors = {});

}  // namespace rea::hopper
