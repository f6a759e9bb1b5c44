#pragma once

#include <memory>

#include "broker/operations/call.h"
#include "broker/operations/session.h"

namespace rea {

// What the permit's first root is. A folder is not scanned. Within a session, the answer is reused
// while the file keeps its inode, size, mtime and ctime.
std::shared_ptr<const TargetIdentity> identify_target(const Call& call, const Permit& permit);

}  // namespace rea
