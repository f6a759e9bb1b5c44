#include "workers/streams/codecs.h"

#include <bzlib.h>
#include <fmt/core.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cstdlib>
#include <new>
#include <utility>
#include <vector>

#include "workers/streams/decoder.h"
#include "workers/streams/lz4.h"

namespace rea {
namespace {

using namespace std::string_view_literals;

// The window that a stream may ask for: four times what the strongest presets of xz and zstd use.
constexpr int max_window_log = 29;

template <class Byte>
Byte* as_bytes(const char* bytes) {
  // The C libraries take their input through pointers that are not const, and do not write to it.
  return reinterpret_cast<Byte*>(const_cast<char*>(bytes));
}

class Inflater : public Decoder {
 public:
  using Decoder::Decoder;

 protected:
  void begin_member(Cursor& /*input*/) override { isal_inflate_init(&state_); }

  Step step(std::string_view input, std::span<char> output) final {
    state_.next_in = as_bytes<std::uint8_t>(input.data());
    state_.avail_in = static_cast<std::uint32_t>(input.size());
    state_.next_out = as_bytes<std::uint8_t>(output.data());
    state_.avail_out = static_cast<std::uint32_t>(output.size());
    const int status = isal_inflate(&state_);
    if (status == ISAL_INCORRECT_CHECKSUM)
      throw Damage(fmt::format("the {} data fails its CRC check",
                               state_.crc_flag == ISAL_ZLIB_NO_HDR_VER ? "zlib" : "gzip"));
    if (status != ISAL_DECOMP_OK) throw_corrupt("Deflate");
    if (state_.block_state == ISAL_BLOCK_FINISH) {
      std::string unused;
      for (int bit = state_.read_in_length % 8; bit < state_.read_in_length; bit += 8)
        unused += static_cast<char>(state_.read_in >> bit);
      note_overread(unused);
    }
    return {state_.avail_in, state_.avail_out, state_.block_state == ISAL_BLOCK_FINISH};
  }

  inflate_state state_{};
};

class GzipDecoder final : public Inflater {
 public:
  GzipDecoder(StreamPtr input, StrayBytesPtr stray)
      : Inflater(std::move(input), Codec::gzip, std::move(stray)) {}

 private:
  // ISA-L 2.30 loses its place in a header that spans two reads, so it is given only what follows.
  void begin_member(Cursor& input) override {
    enum Flag : std::uint8_t { header_crc = 2, extra = 4, name = 8, comment = 16 };
    if (codec_of(input.peek(3)) != Codec::gzip) throw Damage("other data follows the end of the gzip stream");
    const auto flags = static_cast<std::uint8_t>(input.take(10)[3]);
    if (flags & extra) {
      const std::string_view fields = input.take(le16(input.take(2), 0));
      const bool is_block_size = fields.size() == 6 && fields.starts_with("BC\2\0"sv);  // bgzip's
      if (!is_block_size) note_in_header(fields);
    }
    if (flags & name) {
      // The name of the file that was compressed differs with every version, and gunzip ignores it.
      // With -N it does not, so a name that leads to a hidden file or another folder counts.
      const std::string text = take_text(input);
      if (std::exchange(has_name_, true) || text.size() > NAME_MAX || text.starts_with('.') ||
          text.find('/') != text.npos)
        note_in_header(text);
    }
    if (flags & comment) note_in_header(take_text(input));
    if (flags & header_crc) input.take(2);
    Inflater::begin_member(input);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
  }

  static std::string take_text(Cursor& input) {
    std::string text;
    for (std::string_view byte; (byte = input.take(1))[0] != '\0';) gather(text, byte);
    return text;
  }

  bool has_name_ = false;
};

class ZlibDecoder final : public Inflater {
 public:
  ZlibDecoder(StreamPtr input, StrayBytesPtr stray)
      : Inflater(std::move(input), std::nullopt, std::move(stray)) {}

 private:
  void begin_member(Cursor& input) override {
    if (!is_zlib_header(input.take(2))) throw_corrupt("zlib");
    Inflater::begin_member(input);
    state_.crc_flag = ISAL_ZLIB_NO_HDR_VER;
  }
};

// libdeflate is quicker to start than ISA-L, which counts for the thousands of small files in a ZIP.
class WholeInflater final : public Stream {
 public:
  static constexpr std::uint64_t max_size = 256 << 10;

  WholeInflater(Source input, std::uint64_t size, StrayBytes* stray) : output_(size) {
    thread_local const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>
        library(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!library) throw std::bad_alloc();
    const Buffer compressed(input.size);
    input.read(0, compressed.span());
    std::size_t used = 0;
    const auto status = libdeflate_deflate_decompress_ex(library.get(), compressed.data(), compressed.size(),
                                                         output_.data(), output_.size(), &used, &unread_);
    if (status == LIBDEFLATE_INSUFFICIENT_SPACE) throw Damage("it holds more bytes than it declares");
    if (status != LIBDEFLATE_SUCCESS) throw_corrupt("Deflate");
    const std::string_view rest(compressed.data() + used, compressed.size() - used);
    if (stray != nullptr && rest.find_first_not_of('\0') != std::string_view::npos) stray->trailer = rest;
  }

  std::string_view next() override { return {output_.data(), std::exchange(unread_, 0)}; }

 private:
  Buffer output_;
  std::size_t unread_ = 0;
};

[[noreturn]] void throw_vast_dictionary() {
  throw Unsupported("the compressed data asks for a dictionary over 512 MiB");
}

class LzmaDecoder : public Decoder {
 public:
  LzmaDecoder(StreamPtr input, Codec codec, StrayBytesPtr stray)
      : Decoder(std::move(input), codec == Codec::xz ? std::optional(codec) : std::nullopt, std::move(stray)),
        codec_(codec) {}
  ~LzmaDecoder() override { lzma_end(&state_); }

 protected:
  static constexpr std::uint64_t memory_limit = (std::uint64_t{1} << max_window_log) + (1 << 20);

  void begin_member(Cursor& /*input*/) override {
    const lzma_ret status = codec_ == Codec::xz ? lzma_stream_decoder(&state_, memory_limit, 0)
                                                : lzma_alone_decoder(&state_, memory_limit);
    if (status != LZMA_OK) throw std::bad_alloc();
  }

  Step step(std::string_view input, std::span<char> output) final {
    state_.next_in = as_bytes<std::uint8_t>(input.data());
    state_.avail_in = input.size();
    state_.next_out = as_bytes<std::uint8_t>(output.data());
    state_.avail_out = output.size();
    const lzma_ret status = lzma_code(&state_, LZMA_RUN);
    if (status == LZMA_MEM_ERROR) throw std::bad_alloc();
    if (status == LZMA_MEMLIMIT_ERROR) throw_vast_dictionary();
    if (status == LZMA_OPTIONS_ERROR && codec_ == Codec::xz)
      throw Unsupported("the xz data uses a filter that REA does not read");
    if (status != LZMA_OK && status != LZMA_STREAM_END && status != LZMA_BUF_ERROR)
      throw_corrupt(codec_ == Codec::xz ? "xz" : "LZMA");
    return {state_.avail_in, state_.avail_out, status == LZMA_STREAM_END};
  }

  lzma_stream state_{};

 private:
  Codec codec_;
};

class RawLzmaDecoder final : public LzmaDecoder {
 public:
  RawLzmaDecoder(StreamPtr input, std::span<const LzmaFilter> chain, std::optional<std::uint64_t> size,
                 StrayBytesPtr stray)
      : LzmaDecoder(std::move(input), Codec::lzma, std::move(stray)) {
    std::vector<lzma_filter> filters;
    std::vector<std::unique_ptr<void, decltype(&std::free)>> options;
    for (const auto& [id, properties] : chain) {
      lzma_filter& filter = filters.emplace_back(lzma_filter{.id = id});
      if (lzma_properties_decode(&filter, nullptr, as_bytes<std::uint8_t>(properties.data()),
                                 properties.size()) != LZMA_OK)
        throw_unknown_filter();
      options.emplace_back(filter.options, std::free);
      if (id == LZMA_FILTER_LZMA1 && size) end_at(filter, *size);
    }
    filters.push_back({.id = LZMA_VLI_UNKNOWN});
    const std::uint64_t memory = lzma_raw_decoder_memusage(filters.data());
    if (memory == UINT64_MAX) throw_unknown_filter();
    if (memory > memory_limit) throw_vast_dictionary();
    const lzma_ret status = lzma_raw_decoder(&state_, filters.data());
    if (status == LZMA_MEM_ERROR) throw std::bad_alloc();
    if (status != LZMA_OK) throw_unknown_filter();
  }

 private:
  [[noreturn]] static void throw_unknown_filter() {
    throw Unsupported("it is compressed with a filter that REA does not read");
  }

  static void end_at(lzma_filter& filter, std::uint64_t size) {
    filter.id = LZMA_FILTER_LZMA1EXT;
    auto& options = *static_cast<lzma_options_lzma*>(filter.options);
    options.ext_flags = LZMA_LZMA1EXT_ALLOW_EOPM;
    lzma_set_ext_size(options, size);
  }

  void begin_member(Cursor& /*input*/) override {}
};

// ZIP keeps the five bytes of properties that a .lzma file begins with, but not the size that follows.
class ZipLzmaDecoder final : public LzmaDecoder {
 public:
  ZipLzmaDecoder(StreamPtr input, std::uint64_t size, StrayBytesPtr stray)
      : LzmaDecoder(std::move(input), Codec::lzma, std::move(stray)), size_(size) {}

 private:
  void begin_member(Cursor& input) override {
    if (le16(input.take(4), 2) != 5) throw_corrupt("LZMA");
    std::string header(input.take(5));
    for (unsigned shift = 0; shift < 64; shift += 8) header += static_cast<char>(size_ >> shift);
    LzmaDecoder::begin_member(input);
    char no_output = 0;
    step(header, {&no_output, 1});
  }

  std::uint64_t size_;
};

class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder(StreamPtr input, StrayBytesPtr stray)
      : Decoder(std::move(input), Codec::zstd, std::move(stray)) {}

 private:
  void begin_member(Cursor& /*input*/) override {
    if (!state_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(state_.get(), ZSTD_d_windowLogMax, max_window_log);
  }

  Step step(std::string_view input, std::span<char> output) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const std::size_t status = ZSTD_decompressStream(state_.get(), &out, &in);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) throw_vast_dictionary();
    if (ZSTD_getErrorCode(status) == ZSTD_error_dictionary_wrong)
      throw Unsupported("the zstd data needs a dictionary that is kept elsewhere");
    if (ZSTD_isError(status))
      throw Damage(fmt::format("the zstd data is unreadable ({})", ZSTD_getErrorName(status)));
    return {in.size - in.pos, out.size - out.pos, status == 0};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class Bzip2Decoder final : public Decoder {
 public:
  Bzip2Decoder(StreamPtr input, StrayBytesPtr stray)
      : Decoder(std::move(input), Codec::bzip2, std::move(stray)) {}
  ~Bzip2Decoder() override { BZ2_bzDecompressEnd(&state_); }

 private:
  void begin_member(Cursor& /*input*/) override {
    BZ2_bzDecompressEnd(&state_);
    if (BZ2_bzDecompressInit(&state_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }

  Step step(std::string_view input, std::span<char> output) override {
    state_.next_in = as_bytes<char>(input.data());
    state_.avail_in = static_cast<unsigned>(input.size());
    state_.next_out = output.data();
    state_.avail_out = static_cast<unsigned>(output.size());
    const int status = BZ2_bzDecompress(&state_);
    if (status == BZ_MEM_ERROR) throw std::bad_alloc();
    if (status != BZ_OK && status != BZ_STREAM_END) throw_corrupt("bzip2");
    return {state_.avail_in, state_.avail_out, status == BZ_STREAM_END};
  }

  bz_stream state_{};
};

// The format has no magic: this is the header that its tools write unless told otherwise.
bool is_lzma_header(std::string_view head) {
  constexpr std::uint64_t unknown_size = ~std::uint64_t{0};
  if (head.size() < codec_magic_size || !head.starts_with("\x5d\0\0"sv)) return false;
  const std::uint64_t size = le64(head, 5);
  return std::has_single_bit(le32(head, 1)) && (size == unknown_size || (size != 0 && size >> 38 == 0));
}

}  // namespace

void gather(std::string& gathered, std::string_view bytes) {
  constexpr std::size_t max_gathered_bytes = 64 << 20;
  if (gathered.size() + bytes.size() > max_gathered_bytes)
    throw Damage("over 64 MiB of it are in headers, padding or trailers and belong to no member");
  gathered += bytes;
}

std::string_view foreign_codec_of(std::string_view head) {
  static constexpr auto magics = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"LZIP\1", "lzip"},
      {"\x89LZO", "LZO"},
      {"\x1f\x9d\x90", "Unix compress"},
      {"pbzx\0"sv, "pbzx"},
  });
  for (const auto& [magic, name] : magics)
    if (head.starts_with(magic)) return name;
  return {};
}

std::optional<Codec> codec_of(std::string_view head) {
  if (head.starts_with("\x1f\x8b\x08")) return Codec::gzip;
  if (head.starts_with("\xfd"
                       "7zXZ\0"sv))
    return Codec::xz;
  // pzstd begins with a skippable frame.
  if (head.starts_with("\x28\xb5\x2f\xfd") || head.starts_with("P*M\x18")) return Codec::zstd;
  if (head.starts_with("BZh") && (has_at(head, 4, "1AY&SY") || has_at(head, 4, "\x17rE8P\x90")))
    return Codec::bzip2;
  if (is_lz4(head)) return Codec::lz4;
  if (is_lzma_header(head)) return Codec::lzma;
  return std::nullopt;
}

StreamPtr decompress(Codec codec, StreamPtr input, StrayBytesPtr stray) {
  switch (codec) {
    case Codec::gzip: return std::make_unique<GzipDecoder>(std::move(input), std::move(stray));
    case Codec::zstd: return std::make_unique<ZstdDecoder>(std::move(input), std::move(stray));
    case Codec::bzip2: return std::make_unique<Bzip2Decoder>(std::move(input), std::move(stray));
    case Codec::lz4: return decompress_lz4(std::move(input), std::move(stray));
    default: return std::make_unique<LzmaDecoder>(std::move(input), codec, std::move(stray));
  }
}

StreamPtr decompress_if_needed(StreamPtr input, StrayBytesPtr stray) {
  auto cursor = std::make_unique<Cursor>(std::move(input));
  const auto codec = codec_of(cursor->peek(codec_magic_size));
  return codec ? decompress(*codec, std::move(cursor), std::move(stray)) : std::move(cursor);
}

StreamPtr inflate_raw(Source input, std::uint64_t size, StrayBytesPtr stray) {
  if (std::max(input.size, size) <= WholeInflater::max_size)
    return std::make_unique<WholeInflater>(input, size, stray.get());
  return std::make_unique<Inflater>(stream_of(input), std::nullopt, std::move(stray));
}

bool is_zlib_header(std::string_view head) {
  constexpr unsigned method_and_dictionary = 0x0f20;
  constexpr unsigned deflate = 0x0800;
  if (head.size() < 2) return false;
  const auto header = big_endian<std::uint16_t>(head, 0);
  return (header & method_and_dictionary) == deflate && header % 31 == 0;
}

StreamPtr inflate_zlib(StreamPtr input, StrayBytesPtr stray) {
  return std::make_unique<ZlibDecoder>(std::move(input), std::move(stray));
}

StreamPtr decompress_raw_lzma(StreamPtr input, std::span<const LzmaFilter> chain,
                              std::optional<std::uint64_t> size, StrayBytesPtr stray) {
  return std::make_unique<RawLzmaDecoder>(std::move(input), chain, size, std::move(stray));
}

StreamPtr decompress_zip_lzma(Source input, std::uint64_t size, StrayBytesPtr stray) {
  return std::make_unique<ZipLzmaDecoder>(stream_of(input), size, std::move(stray));
}

}  // namespace rea
