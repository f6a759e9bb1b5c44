#pragma once

#include <functional>
#include <string>

#include "workers/capture/call_rules.h"
#include "workers/capture/plan.h"
#include "workers/capture/view.h"

namespace rea::capture {

// Where the private root is inside the namespaces.
inline constexpr const char* namespaced_root = "/run/rea-capture";

// The program's pid there. It is the same in every run, and unlikely to be printed by chance.
inline constexpr int namespaced_root_pid = 27183;

// Runs `work` as the first process of new user, pid, mount, IPC and (unless the plan asks for the
// host's) network namespaces, whose file system holds only `view`. When it ends, the kernel ends
// all that is left in them, and this process ends the same way.
//
// Returns only if the host refused some step, and says which.
std::string run_in_namespaces(Plan plan, const View& view, const std::function<void(InputSockets)>& work);

}  // namespace rea::capture
