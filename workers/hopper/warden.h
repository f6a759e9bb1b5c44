#pragma once

#include <string>
#include <vector>

namespace rea::hopper {

// The first process inside the jail: binds the bridge's socket, adds a seccomp filter, starts Xvfb
// and then `hopper_command`, and lives until the worker closes the lifeline.
int run_warden(const std::vector<std::string>& hopper_command);

}  // namespace rea::hopper
