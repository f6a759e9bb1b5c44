#pragma once

// The payload of a v6 RPM, or of an older one with a file of 4 GiB. An entry has only its number in the
// header's lists, which say all else about it.

#include "workers/artifact/readers/container.h"
#include "workers/rpm/header.h"

namespace rea::artifact {

bool is_stripped_cpio(Source payload);
ContainerPtr open_stripped_cpio(Source payload, const RpmHeader& header);

}  // namespace rea::artifact
