#include <fmt/core.h>
#include <libdeflate.h>
#include <sys/stat.h>

#include <array>
#include <cctype>

#include "ipc/text.h"
#include "workers/artifact/names.h"
#include "workers/artifact/readers/readers.h"
#include "workers/artifact/readers/zip_directory.h"
#include "workers/streams/codecs.h"
#include "workers/streams/deflate64.h"

namespace rea::artifact {
namespace {

enum Method : std::uint16_t {
  stored = 0,
  deflate = 8,
  deflate64 = 9,
  bzip2 = 12,
  lzma = 14,
  early_zstd = 20,
  zstd = 93,
  xz = 95,
  ppmd = 98,
};

bool is_supported(std::uint16_t method) {
  switch (method) {
    case stored:
    case deflate:
    case deflate64:
    case bzip2:
    case lzma:
    case early_zstd:
    case zstd:
    case xz:
    case ppmd: return true;
    default: return false;
  }
}

class CrcCheck final : public Stream {
 public:
  CrcCheck(StreamPtr input, std::uint32_t expected) : input_(std::move(input)), expected_(expected) {}

  std::string_view next() override {
    const std::string_view chunk = input_->next();
    if (!chunk.empty()) {
      crc_ = libdeflate_crc32(crc_, chunk.data(), chunk.size());
    } else if (crc_ != expected_) {
      throw Damage(fmt::format("its CRC-32 is {:08x}, but the archive declares {:08x}", crc_, expected_));
    }
    return chunk;
  }

  [[nodiscard]] std::optional<Source> source() const override { return input_->source(); }

 private:
  StreamPtr input_;
  std::uint32_t expected_;
  std::uint32_t crc_ = 0;
};

class ZipReader final : public Container {
 public:
  ZipReader(Source file, const ScanLimits& limits)
      : file_(file), records_(read_zip_directory(file, limits)) {}

  std::optional<Member> next() override {
    if (position_ == records_.size()) return std::nullopt;
    ZipRecord& record = records_[position_];
    Member member{.entry = {.path = std::move(record.name)}, .handle = position_++};
    describe(record, member.entry);
    return member;
  }

  StreamPtr open(std::size_t handle, ScannedEntry& /*entry*/) override { return content(records_[handle]); }

  [[nodiscard]] bool has_random_access() const override { return true; }

 private:
  void describe(const ZipRecord& record, ScannedEntry& entry) const {
    if (has_at(entry.path, 1, ":") && std::isalpha(static_cast<unsigned char>(entry.path[0])))
      throw_escaping_name(entry.path);
    if (record.mode != 0) set_mode(entry, record.mode);
    if (record.is_directory) {
      entry.kind = EntryKind::directory;
      return;
    }
    // No other type is believed: `zip -` marks what it read from a pipe as a FIFO.
    if (S_ISLNK(record.mode)) entry.kind = EntryKind::symlink;
    entry.declared_size = record.size;
    entry.compressed_size = record.compressed_size;
    if (record.is_encrypted) {
      mark_encrypted(entry);
    } else if (!is_supported(record.method)) {
      entry.limitation =
          fmt::format("The entry uses ZIP compression method {}, which REA does not read.", record.method);
    } else if (entry.kind == EntryKind::symlink) {
      entry.link_target = link_target(record, entry.path);
    }
  }

  [[nodiscard]] std::string link_target(const ZipRecord& record, const std::string& name) const {
    try {
      return read_link_target(*content(record));
    } catch (const Damage& damage) {
      throw Damage(fmt::format("at the link {}, {}", quote(name), damage.what()));
    }
  }

  [[nodiscard]] StreamPtr content(const ZipRecord& record) const {
    const Source entry = file_.part(record.start, record.limit - record.start);
    std::array<char, zip_local_header_size> buffer{};
    entry.read(0, buffer);
    const std::string_view header(buffer.data(), buffer.size());
    if (!header.starts_with("PK\3\4")) throw Damage("its local header is missing");
    const std::uint64_t data_start = header.size() + le16(header, 26) + le16(header, 28);
    if (data_start + record.compressed_size > entry.size) throw Damage("its data overlaps the next entry");
    return std::make_unique<CrcCheck>(decode(record, entry, entry.part(data_start, record.compressed_size)),
                                      record.crc);
  }

  static StreamPtr decode(const ZipRecord& record, Source entry, Source data) {
    // Some writers name a method for an empty file and then store nothing.
    if (data.size == 0) return stream_of(data);
    switch (record.method) {
      case deflate: return inflate_raw(data, record.size);
      case deflate64: return inflate64(stream_of(data));
      case bzip2: return decompress(Codec::bzip2, stream_of(data));
      case lzma: return decompress_zip_lzma(data, record.size);
      case early_zstd:
      case zstd: return decompress(Codec::zstd, stream_of(data));
      case xz: return decompress(Codec::xz, stream_of(data));
      case ppmd: return open_zip_entry_with_libarchive(entry);
      default: return stream_of(data);
    }
  }

  Source file_;
  std::vector<ZipRecord> records_;
  std::size_t position_ = 0;
};

}  // namespace

ContainerPtr open_zip(Source file, const ScanLimits& limits) {
  return std::make_unique<ZipReader>(file, limits);
}

}  // namespace rea::artifact
