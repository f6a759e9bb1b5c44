#pragma once

#include "workers/artifact/streams/bytes.h"

namespace rea::artifact {

// ZIP method 9, which Windows writes for large files. It is ours because zlib, libdeflate, ISA-L and
// libarchive all lack it.
StreamPtr inflate64(StreamPtr input);

}  // namespace rea::artifact
