#pragma once

#include <deque>

#include "workers/artifact/readers/container.h"
#include "workers/rpm/header.h"

namespace rea::artifact {

// The header as files under RPM/: scripts, dependencies, and all else that does not only say when and
// where the package was built.
void add_header_files(std::deque<Member>& members, const RpmHeader& header);

}  // namespace rea::artifact
