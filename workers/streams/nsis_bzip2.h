#pragma once

#include "workers/streams/codecs.h"

namespace rea {

// The bzip2 of NSIS installers. It is ours because libbz2 needs the headers and checksums that NSIS drops.
StreamPtr decompress_nsis_bzip2(StreamPtr input, StrayBytesPtr stray = nullptr);

}  // namespace rea
