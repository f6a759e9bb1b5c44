#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <exception>
#include <new>
#include <utility>

#include "ipc/text.h"
#include "workers/artifact/readers/capabilities.h"
#include "workers/artifact/readers/readers.h"

namespace rea::artifact {
namespace {

using EnableFormat = int (*)(archive*);

// A libarchive handle that reads through us. It is never given a descriptor, since it would then need
// a stat call that reaches any path.
class Handle {
 public:
  Handle(EnableFormat enable, StreamPtr bytes, std::optional<Source> seekable = std::nullopt)
      : bytes_(std::move(bytes)), seekable_(seekable) {
    if (!archive_) throw std::bad_alloc();
    enable(get());
    archive_read_set_callback_data(get(), this);
    archive_read_set_read_callback(get(), on_read);
    if (seekable_) archive_read_set_seek_callback(get(), on_seek);
    if (archive_read_open1(get()) != ARCHIVE_OK) fail();
  }

  [[nodiscard]] archive* get() const { return archive_.get(); }
  [[nodiscard]] Stream& bytes() const { return *bytes_; }

  // The end of the latest chunk, which the library has been given but has not used.
  [[nodiscard]] std::string_view unconsumed() const {
    const auto count = static_cast<std::size_t>(position_ - archive_filter_bytes(get(), 0));
    return latest_.substr(latest_.size() - std::min(count, latest_.size()));
  }

  // What our own stream threw, if anything, says more than the library's account of it.
  void rethrow_input_failure() const {
    if (input_failure_) std::rethrow_exception(input_failure_);
  }

  [[noreturn]] void fail() const {
    rethrow_input_failure();
    const char* reason = archive_error_string(get());
    if (reason == nullptr) throw_truncated();
    throw Damage(fmt::format("the archive is truncated or corrupt ({})", printable(reason)));
  }

 private:
  static la_ssize_t on_read(archive* /*reader*/, void* handle, const void** buffer) {
    auto& self = *static_cast<Handle*>(handle);
    try {
      const std::string_view chunk = self.latest_ = self.bytes_->next();
      self.position_ += static_cast<la_int64_t>(chunk.size());
      *buffer = chunk.data();
      return static_cast<la_ssize_t>(chunk.size());
    } catch (...) {
      self.input_failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  static la_int64_t on_seek(archive* /*reader*/, void* handle, la_int64_t offset, int whence) {
    auto& self = *static_cast<Handle*>(handle);
    const auto size = static_cast<la_int64_t>(self.seekable_->size);
    const la_int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? self.position_ : size;
    if (offset < -base || offset > size - base) return ARCHIVE_FATAL;
    self.position_ = base + offset;
    self.bytes_ = stream_of(self.seekable_->from(static_cast<std::uint64_t>(self.position_)));
    return self.position_;
  }

  StreamPtr bytes_;
  std::optional<Source> seekable_;
  std::string_view latest_;
  la_int64_t position_ = 0;
  std::exception_ptr input_failure_;
  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(), archive_read_free};
};

// The current entry. archive_read_data is avoided: it drops a trailing hole, and it pads xar members
// to the wrong offsets that their reader reports. Offsets are believed only for a sparse file.
class EntryBytes final : public Stream {
 public:
  EntryBytes(std::shared_ptr<Handle> handle, std::optional<std::uint64_t> sparse_size)
      : handle_(std::move(handle)), sparse_size_(sparse_size) {}

  std::string_view next() override {
    static const std::string zeros(chunk_size, '\0');
    while (hole_ == 0 && block_.empty() && !has_ended_) read_block();
    std::string_view chunk = std::string_view(zeros).substr(0, hole_);
    hole_ -= chunk.size();
    if (chunk.empty()) chunk = std::exchange(block_, {});
    position_ += chunk.size();
    return chunk;
  }

 private:
  void read_block() {
    const void* bytes = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    const int status = archive_read_data_block(handle_->get(), &bytes, &size, &offset);
    // A bad checksum is only a warning to libarchive.
    if (status != ARCHIVE_OK && status != ARCHIVE_EOF) handle_->fail();
    has_ended_ = status == ARCHIVE_EOF;
    if (!has_ended_ && size > 0) block_ = {static_cast<const char*>(bytes), size};
    if (!sparse_size_ || (!has_ended_ && size == 0)) return;
    const std::uint64_t resumes_at = has_ended_ ? *sparse_size_ : static_cast<std::uint64_t>(offset);
    if (resumes_at < position_) throw Damage("its map of holes is out of order");
    hole_ = resumes_at - position_;
  }

  std::shared_ptr<Handle> handle_;
  std::optional<std::uint64_t> sparse_size_;
  std::string_view block_;
  std::uint64_t hole_ = 0;
  std::uint64_t position_ = 0;
  bool has_ended_ = false;
};

// Names that are not in the declared encoding earn a warning, and come back as they were stored.
bool has_foreign_text(archive_entry* entry) {
  const auto texts = {archive_entry_pathname(entry), archive_entry_symlink(entry),
                      archive_entry_hardlink(entry), archive_entry_uname(entry), archive_entry_gname(entry)};
  return std::any_of(texts.begin(), texts.end(),
                     [](const char* text) { return text != nullptr && !is_utf8(text); });
}

std::string capabilities_of(archive_entry* entry) {
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  archive_entry_xattr_reset(entry);
  while (archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK)
    if (std::strcmp(name, capability_attribute) == 0)
      return capabilities_text({static_cast<const char*>(value), size});
  return {};
}

class ArchiveReader : public Container {
 public:
  ArchiveReader(EnableFormat enable, StreamPtr bytes)
      : handle_(std::make_shared<Handle>(enable, std::move(bytes))) {}
  ArchiveReader(EnableFormat enable, Source file)
      : handle_(std::make_shared<Handle>(enable, stream_of(file), file)) {}

  std::optional<Member> next() final {
    archive_entry* header = nullptr;
    const int status = archive_read_next_header(handle_->get(), &header);
    if (status == ARCHIVE_EOF) {
      handle_->rethrow_input_failure();
      check_end();
      return std::nullopt;
    }
    if (status != ARCHIVE_OK && (status != ARCHIVE_WARN || !has_foreign_text(header))) fail_at_header();
    Member member = describe(header);
    sparse_size_ = member.is_sparse ? member.entry.declared_size : std::nullopt;
    return member;
  }

  StreamPtr open(std::size_t /*handle*/, ScannedEntry& /*entry*/) final {
    return std::make_unique<EntryBytes>(handle_, sparse_size_);
  }

 protected:
  virtual void check_end() {}

  std::shared_ptr<Handle> handle_;

 private:
  [[noreturn]] void fail_at_header() const {
    if (archive_read_has_encrypted_entries(handle_->get()) > 0) {
      throw artifact_failure(ArtifactFault::unavailable,
                             "The archive is encrypted, so its entries cannot be listed.",
                             "Decrypt it with the tool that made it, and open the result.");
    }
    handle_->fail();
  }

  [[nodiscard]] Member describe(archive_entry* header) const {
    const char* name = archive_entry_pathname(header);
    if (name == nullptr) throw Damage("an entry has no readable name");
    Member member{.entry = {.path = name}};
    ScannedEntry& entry = member.entry;
    set_type(entry, archive_entry_filetype(header));
    set_mode(entry, archive_entry_perm(header));
    if (entry.kind == EntryKind::symlink) {
      if (const char* target = archive_entry_symlink(header)) entry.link_target = target;
    } else if (entry.kind == EntryKind::file && entry.limitation.empty()) {
      if (archive_entry_size(header) < 0) throw Damage("an entry has a negative size");
      entry.declared_size = archive_entry_size(header);
      entry.capabilities = capabilities_of(header);
      if (const char* earlier = archive_entry_hardlink(header)) member.hard_link = earlier;
      if (archive_entry_is_data_encrypted(header) != 0) mark_encrypted(entry);
      member.is_sparse = archive_entry_sparse_count(header) > 0;
    }
    return member;
  }

  std::optional<std::uint64_t> sparse_size_;
};

// For the formats that come through a decompressor, whose checksum is at the very end.
class StreamedReader : public ArchiveReader {
 public:
  using ArchiveReader::ArchiveReader;

 protected:
  void check_end() override {
    constexpr std::uint64_t max_trailer = 1 << 30;
    std::uint64_t size = 0;
    bool has_data = false;
    std::string_view chunk = handle_->unconsumed();
    do {
      has_data = has_data || chunk.find_first_not_of('\0') != std::string_view::npos;
      if ((size += chunk.size()) > max_trailer)
        throw Damage("over 1 GiB of other data follows the archive's end");
    } while (!(chunk = handle_->bytes().next()).empty());
    if (has_data) limitations.emplace_back("Other data follows the archive's end marker and was not listed.");
  }
};

class TarReader final : public StreamedReader {
 public:
  explicit TarReader(StreamPtr bytes) : StreamedReader(archive_read_support_format_tar, std::move(bytes)) {}

 private:
  // libarchive takes input that stops between two members for a whole archive.
  void check_end() override {
    if (archive_filter_bytes(handle_->get(), 0) == archive_read_header_position(handle_->get()))
      throw Damage("the archive is truncated: its end marker is missing");
    StreamedReader::check_end();
  }
};

}  // namespace

ContainerPtr open_tar(StreamPtr bytes) {
  return std::make_unique<TarReader>(std::move(bytes));
}

ContainerPtr open_cpio(StreamPtr bytes) {
  return std::make_unique<StreamedReader>(archive_read_support_format_cpio, std::move(bytes));
}

ContainerPtr open_ar(Source file) {
  return std::make_unique<ArchiveReader>(archive_read_support_format_ar, file);
}

ContainerPtr open_7z(Source file) {
  // The header is at the end, and libarchive 3.6 takes a missing one for an empty archive.
  const std::string start = file.read(0, 32);
  static_cast<void>(file.from(32).part(le64(start, 12), le64(start, 20)));
  return std::make_unique<ArchiveReader>(archive_read_support_format_7zip, file);
}

ContainerPtr open_xar(Source file) {
  return std::make_unique<ArchiveReader>(archive_read_support_format_xar, file);
}

ContainerPtr open_iso(Source file) {
  constexpr std::uint64_t sector = 2048;
  const std::string descriptors = file.read_some(16 * sector, 16 * sector);
  if (std::uint64_t{le32(descriptors, 80)} * le16(descriptors, 128) > file.size) throw_truncated();
  auto reader = std::make_unique<ArchiveReader>(archive_read_support_format_iso9660, file);
  for (std::size_t position = 0; position < descriptors.size(); position += sector) {
    if (has_at(descriptors, position + 1, "NSR0"))
      reader->limitations.emplace_back("The image also has a UDF file system, which was not read.");
  }
  return reader;
}

StreamPtr open_zip_entry_with_libarchive(Source entry) {
  auto handle = std::make_shared<Handle>(archive_read_support_format_zip_streamable, stream_of(entry));
  archive_entry* header = nullptr;
  if (archive_read_next_header(handle->get(), &header) < ARCHIVE_WARN) handle->fail();
  return std::make_unique<EntryBytes>(std::move(handle), std::nullopt);
}

}  // namespace rea::artifact
