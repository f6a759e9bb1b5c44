#include "workers/content/decompress.h"

#include <archive.h>

#include <memory>

namespace rea::content {
namespace {

constexpr std::size_t most_bytes = std::size_t{64} << 20;
constexpr std::size_t chunk_bytes = 64 << 10;

using EnableFilter = int (*)(archive*);

EnableFilter filter_for(std::string_view bytes) {
  if (bytes.starts_with("\x1f\x8b\x08")) return archive_read_support_filter_gzip;
  if (bytes.starts_with("\3757zXZ")) return archive_read_support_filter_xz;
  if (bytes.starts_with("\x28\xb5\x2f\xfd")) return archive_read_support_filter_zstd;
  if (bytes.starts_with("BZh") && bytes.substr(3, 7).ends_with("1AY&SY"))
    return archive_read_support_filter_bzip2;
  return nullptr;
}

bool has_gzip_extras(std::string_view bytes) {
  constexpr int extra_field_or_comment = 0x14;
  return bytes.starts_with("\x1f\x8b") && bytes.size() > 3 && (bytes[3] & extra_field_or_comment) != 0;
}

}  // namespace

bool is_compressed(std::string_view bytes) {
  return filter_for(bytes) != nullptr;
}

std::optional<std::string> decompress(std::string_view bytes) {
  const EnableFilter enable = filter_for(bytes);
  const std::unique_ptr<archive, decltype(&archive_read_free)> reader(archive_read_new(), archive_read_free);
  archive_entry* entry = nullptr;
  // Anything but ARCHIVE_OK from a filter means that it would run an outside program.
  if (enable == nullptr || has_gzip_extras(bytes) || enable(reader.get()) != ARCHIVE_OK ||
      archive_read_support_format_raw(reader.get()) != ARCHIVE_OK ||
      archive_read_support_format_empty(reader.get()) != ARCHIVE_OK ||
      archive_read_open_memory(reader.get(), bytes.data(), bytes.size()) != ARCHIVE_OK ||
      archive_filter_count(reader.get()) < 2) {
    return std::nullopt;
  }
  std::string plain;
  const int status = archive_read_next_header(reader.get(), &entry);
  if (status != ARCHIVE_OK && status != ARCHIVE_EOF) return std::nullopt;
  for (bool has_more = status == ARCHIVE_OK; has_more;) {
    const std::size_t size = plain.size();
    plain.resize(size + chunk_bytes);
    const la_ssize_t count = archive_read_data(reader.get(), plain.data() + size, chunk_bytes);
    if (count < 0 || size + count > most_bytes) return std::nullopt;
    plain.resize(size + count);
    has_more = count > 0;
  }
  if (archive_filter_bytes(reader.get(), -1) != std::ssize(bytes)) return std::nullopt;
  return plain;
}

}  // namespace rea::content
