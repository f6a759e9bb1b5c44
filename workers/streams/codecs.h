#pragma once

// Decompression. libarchive's filters are not used: its gzip never checks the CRC, and ISA-L inflates
// about three times as fast as the zlib behind it.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "workers/streams/bytes.h"

namespace rea {

enum class Codec : std::uint8_t { gzip, xz, zstd, bzip2, lzma, lz4 };

inline constexpr std::size_t codec_magic_size = 13;

// Input that may well be sound, in a form for which REA has no decoder.
class Unsupported : public Damage {
 public:
  using Damage::Damage;
};

// The bytes of a compressed file that are not its compressed data. Complete once that has been read.
struct StrayBytes {
  std::string header;   // gzip's comments and extra fields, zstd's skippable frames
  std::string trailer;  // what follows the last stream and the zeros after it
};
using StrayBytesPtr = std::shared_ptr<StrayBytes>;

// Appends to bytes that are kept in memory because they belong to no member. Damage beyond 64 MiB.
void gather(std::string& gathered, std::string_view bytes);

// The name of a codec that REA knows only by sight, such as "lzip". Empty for any other `head`.
std::string_view foreign_codec_of(std::string_view head);

// The codec whose file begins with `head`.
std::optional<Codec> codec_of(std::string_view head);

// A compressed file: any number of members, then nothing but zeros unless there is a place for `stray`.
StreamPtr decompress(Codec codec, StreamPtr input, StrayBytesPtr stray = nullptr);

// `input`, decompressed if its first bytes call for that.
StreamPtr decompress_if_needed(StreamPtr input, StrayBytesPtr stray = nullptr);

// The headerless forms that ZIP uses.
StreamPtr inflate_raw(Source input, std::uint64_t size, StrayBytesPtr stray = nullptr);
StreamPtr decompress_zip_lzma(Source input, std::uint64_t size, StrayBytesPtr stray = nullptr);

bool is_zlib_header(std::string_view head);
StreamPtr inflate_zlib(StreamPtr input, StrayBytesPtr stray = nullptr);

// One step of a chain that ends with LZMA or LZMA2, under the number that xz gives it.
struct LzmaFilter {
  static constexpr std::uint64_t lzma1 = 0x4000000000000001;

  std::uint64_t id = 0;
  std::string properties;
};

// The headerless form that 7z and NSIS use. Without a `size`, LZMA needs its end marker.
StreamPtr decompress_raw_lzma(StreamPtr input, std::span<const LzmaFilter> chain,
                              std::optional<std::uint64_t> size, StrayBytesPtr stray = nullptr);

}  // namespace rea
