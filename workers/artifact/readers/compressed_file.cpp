// One compressed stream: a whole file, or the kernel in a vmlinuz.

#include <utility>

#include "workers/artifact/readers/composite.h"
#include "workers/artifact/readers/outside.h"
#include "workers/artifact/readers/readers.h"
#include "workers/streams/codecs.h"

namespace rea::artifact {
namespace {

// The name that gzip may have stored is not used, as gunzip does not use it.
std::string name_inside(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const std::string_view stem = name.substr(0, name.rfind('.'));
  return std::string(stem.find_first_not_of('.') == std::string_view::npos ? "content" : stem);
}

bool is_zboot(std::string_view head) {
  return head.starts_with("MZ") && has_at(head, 4, "zimg") && head.size() >= 16;
}

class CompressedFile final : public Container {
 public:
  CompressedFile(Source file, std::string name, std::optional<std::uint64_t> size, const ScanLimits& limits)
      : file_(file), max_bytes_(limits.max_entry_bytes) {
    queued_.push_back(
        {.entry = {.path = std::move(name), .declared_size = size, .compressed_size = file.size}});
  }

  std::optional<Member> next() override {
    if (queued_.empty() && stray_) {
      // Only decompressing shows where the data ends. A fetch of the stray bytes has not done it yet.
      if (!was_opened_) pass_over_content();
      add_outside(queued_, std::move(*std::exchange(stray_, nullptr)));
    }
    return next_queued();
  }

  StreamPtr open(std::size_t /*handle*/, ScannedEntry& /*entry*/) override {
    was_opened_ = true;
    return decompress_if_needed(stream_of(file_), stray_);
  }

 private:
  void pass_over_content() const {
    const StreamPtr bytes = decompress_if_needed(stream_of(file_), stray_);
    std::uint64_t size = 0;
    for (std::string_view chunk; !(chunk = bytes->next()).empty();)
      if ((size += chunk.size()) > max_bytes_)
        throw Damage("it holds more bytes than the limit for one entry");
  }

  Source file_;
  std::uint64_t max_bytes_;
  StrayBytesPtr stray_ = std::make_shared<StrayBytes>();
  bool was_opened_ = false;
};

}  // namespace

ContainerPtr open_compressed_file(Source file, std::string_view name, const ScanLimits& limits) {
  return std::make_unique<CompressedFile>(file, name_inside(name), std::nullopt, limits);
}

bool is_kernel_image(std::string_view head) {
  constexpr std::uint16_t first_protocol_with_payload = 0x208;
  return is_zboot(head) || (has_at(head, 0x202, "HdrS") && head.size() >= 0x250 &&
                            le16(head, 0x206) >= first_protocol_with_payload);
}

std::optional<Source> compressed_kernel(Source file, std::string_view head) {
  constexpr std::uint64_t sector = 512;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  if (is_zboot(head)) {
    start = le32(head, 8);
    size = le32(head, 12);
  } else if (is_kernel_image(head)) {
    start = (static_cast<std::uint8_t>(head[0x1f1]) + 1) * sector + le32(head, 0x248);
    size = le32(head, 0x24c);
  }
  if (size < codec_magic_size || !codec_of(file.read_some(start, codec_magic_size))) return std::nullopt;
  return file.part(start, size);
}

ContainerPtr open_kernel_image(Source file, const ScanLimits& limits) {
  const std::string head = file.read_some(0, 1024);
  const std::optional<Source> found = compressed_kernel(file, head);
  if (!found) throw Changed();
  Coverage coverage(file);
  coverage.claim(found->start - file.start, found->size);
  std::deque<Member> loader;
  coverage.add_gaps(loader);
  const OpenPart kernel = [packed = *found, is_x86 = !is_zboot(head), &limits]() -> ContainerPtr {
    if (!is_x86) return std::make_unique<CompressedFile>(packed, "Image", std::nullopt, limits);
    // The kernel's size comes last. In gzip it is part of the stream.
    const std::uint64_t size = le32(packed.read(packed.size - 4, 4), 0);
    const bool is_gzip = codec_of(packed.read(0, codec_magic_size)) == Codec::gzip;
    return std::make_unique<CompressedFile>(packed.part(0, packed.size - (is_gzip ? 0 : 4)), "vmlinux", size,
                                            limits);
  };
  return in_sequence({kernel, part_of(std::move(loader))});
}

}  // namespace rea::artifact
