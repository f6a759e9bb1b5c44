#pragma once

#include "workers/streams/codecs.h"

namespace rea {

// Frames, or the legacy form in which Linux keeps kernels and initramfs images.
bool is_lz4(std::string_view head);
StreamPtr decompress_lz4(StreamPtr input, StrayBytesPtr stray);

}  // namespace rea
