#pragma once

#include "workers/streams/codecs.h"

namespace rea {

// ZIP method 9, which Windows writes for large files. It is ours because zlib, libdeflate, ISA-L and
// libarchive all lack it.
StreamPtr inflate64(StreamPtr input, StrayBytesPtr stray = nullptr);

// The Deflate of NSIS installers, whose stored blocks those libraries refuse before NSIS 3.
StreamPtr inflate_nsis(StreamPtr input, StrayBytesPtr stray = nullptr);

}  // namespace rea
