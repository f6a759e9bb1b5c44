#include "workers/streams/lz4.h"

#include <lz4.h>
#include <lz4frame.h>

#include <new>
#include <utility>

#include "workers/streams/decoder.h"

namespace rea {
namespace {

constexpr std::string_view lz4_frame_magic = "\x04\x22\x4d\x18";
constexpr std::string_view lz4_legacy_magic = "\x02\x21\x4c\x18";

class Lz4FrameDecoder final : public Decoder {
 public:
  Lz4FrameDecoder(StreamPtr input, StrayBytesPtr stray)
      : Decoder(std::move(input), Codec::lz4, std::move(stray)) {
    if (LZ4F_isError(LZ4F_createDecompressionContext(&state_, LZ4F_VERSION)) != 0) throw std::bad_alloc();
  }
  ~Lz4FrameDecoder() override { LZ4F_freeDecompressionContext(state_); }

 private:
  void begin_member(Cursor& input) override {
    if (!input.peek(4).starts_with(lz4_frame_magic)) throw Damage("other data follows the last LZ4 frame");
  }

  Step step(std::string_view input, std::span<char> output) override {
    std::size_t read = input.size();
    std::size_t written = output.size();
    const std::size_t status = LZ4F_decompress(state_, output.data(), &written, input.data(), &read, nullptr);
    if (LZ4F_isError(status) != 0) throw_corrupt("LZ4");
    return {input.size() - read, output.size() - written, status == 0};
  }

  LZ4F_dctx* state_ = nullptr;
};

// Blocks, each after its size. Nothing marks the end but a size that cannot be one.
class Lz4LegacyDecoder final : public Stream {
 public:
  Lz4LegacyDecoder(StreamPtr input, StrayBytesPtr stray)
      : input_(std::move(input)), stray_(std::move(stray)) {}

  std::string_view next() override {
    while (unread_.empty() && find_block()) decode_block();
    const std::string_view chunk = unread_.substr(0, chunk_size);
    unread_.remove_prefix(chunk.size());
    return chunk;
  }

 private:
  static constexpr int block_size = 8 << 20;

  bool find_block() {
    while (true) {
      const std::string_view head = input_.peek(codec_magic_size);
      const std::uint32_t size = head.size() > 4 && !codec_of(head) ? le32(head, 0) : 0;
      if (size > 0 && size <= LZ4_COMPRESSBOUND(block_size)) return true;
      if (!skip_zeros(input_)) return false;
      if (!input_.peek(4).starts_with(lz4_legacy_magic)) break;
      input_.consume(4);
    }
    if (!stray_) throw Damage("other data follows the last LZ4 block");
    for (std::string_view bytes; !(bytes = input_.next()).empty();) gather(stray_->trailer, bytes);
    return false;
  }

  void decode_block() {
    const std::size_t size = le32(input_.take(4), 0);
    for (packed_.clear(); packed_.size() < size;) {
      const std::string_view bytes = input_.take_some(size - packed_.size());
      if (bytes.empty()) throw_truncated();
      packed_ += bytes;
    }
    const int count = LZ4_decompress_safe(packed_.data(), output_.data(), static_cast<int>(size), block_size);
    if (count < 0) throw_corrupt("LZ4");
    unread_ = {output_.data(), static_cast<std::size_t>(count)};
  }

  Cursor input_;
  StrayBytesPtr stray_;
  std::string packed_;
  Buffer output_{block_size};
  std::string_view unread_;
};

}  // namespace

bool is_lz4(std::string_view head) {
  return head.starts_with(lz4_frame_magic) || head.starts_with(lz4_legacy_magic);
}

StreamPtr decompress_lz4(StreamPtr input, StrayBytesPtr stray) {
  auto cursor = std::make_unique<Cursor>(std::move(input));
  if (cursor->peek(4).starts_with(lz4_legacy_magic))
    return std::make_unique<Lz4LegacyDecoder>(std::move(cursor), std::move(stray));
  return std::make_unique<Lz4FrameDecoder>(std::move(cursor), std::move(stray));
}

}  // namespace rea
