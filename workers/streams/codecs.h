#pragma once

// Decompression. libarchive's filters are not used: its gzip never checks the CRC, and ISA-L inflates
// about three times as fast as the zlib behind it.

#include <cstdint>
#include <optional>
#include <string_view>

#include "workers/streams/bytes.h"

namespace rea {

enum class Codec : std::uint8_t { gzip, xz, zstd, bzip2, lzma };

inline constexpr std::size_t codec_magic_size = 13;

// The codec whose file begins with `head`.
std::optional<Codec> codec_of(std::string_view head);

// A compressed file: any number of members, then nothing but zeros.
StreamPtr decompress(Codec codec, StreamPtr input);

// `input`, decompressed if its first bytes call for that.
StreamPtr decompress_if_needed(StreamPtr input);

// The headerless forms that ZIP uses.
StreamPtr inflate_raw(Source input, std::uint64_t size);
StreamPtr decompress_zip_lzma(Source input, std::uint64_t size);

}  // namespace rea
