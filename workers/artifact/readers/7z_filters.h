#pragma once

#include "workers/artifact/readers/composite.h"

namespace rea::artifact {

// 7-Zip picks the ARM64 or RISC-V filter by itself. libarchive 3.6 lacks both, and cannot list past them once
// it has decoded anything, so such an archive is listed here and decoded by liblzma. What liblzma lacks in
// turn is left to `with_libarchive`. Null for any other archive.
ContainerPtr open_7z_with_new_filters(Source file, OpenPart with_libarchive);

}  // namespace rea::artifact
