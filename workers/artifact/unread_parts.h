#pragma once

// Packed data that REA can name but not open. Nothing here says that a file has none.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "workers/streams/bytes.h"

namespace rea::artifact {

// Such as "a RAR archive", if that is how a file begins. Otherwise empty.
std::string unopened_format(std::string_view head);

// A sentence for a file of `size` bytes in that format.
std::string unopened_file(std::string_view format, std::uint64_t size);

// A sentence that names the packed part of a file and gives its size. Empty if none is recognised.
std::string unread_part(Source file);

// The same for a file that only streamed past, from its first and last bytes. Only one that
// may_end_with_payload needs the last.
inline constexpr std::size_t tail_size = 64 << 10;
bool may_end_with_payload(std::string_view head);
std::string packed_part(std::string_view head, std::string_view tail);

}  // namespace rea::artifact
