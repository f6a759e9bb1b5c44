#include "workers/artifact/readers/libarchive.h"

#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <utility>

#include "ipc/shared/text.h"
#include "workers/artifact/readers/attributes.h"
#include "workers/artifact/readers/readers.h"
#include "workers/streams/codecs.h"

namespace rea::artifact {
namespace {

// The current entry. archive_read_data is avoided: it drops a trailing hole, and it pads xar members
// to the wrong offsets that their reader reports. Offsets are believed only for a sparse file.
class EntryBytes final : public Stream {
 public:
  EntryBytes(std::shared_ptr<ArchiveHandle> handle, std::optional<std::uint64_t> sparse_size)
      : handle_(std::move(handle)), sparse_size_(sparse_size) {}

  std::string_view next() override {
    static const std::string zeros(chunk_size, '\0');
    // libarchive gives empty blocks for ever if bytes follow the end of a xar member's compressed data.
    constexpr unsigned max_empty_blocks = 1 << 20;
    for (unsigned empty = 0; hole_ == 0 && block_.empty() && !has_ended_; ++empty) {
      if (empty == max_empty_blocks) throw Damage("its compressed data ends before its stated length");
      read_block();
    }
    std::string_view chunk = std::string_view(zeros).substr(0, hole_);
    hole_ -= chunk.size();
    if (chunk.empty()) chunk = std::exchange(block_, {});
    position_ += chunk.size();
    return chunk;
  }

 private:
  [[nodiscard]] bool is_tar() const {
    return (archive_format(handle_->get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
  }

  // Those of the archive before the latest block.
  [[nodiscard]] std::uint64_t consumed() const {
    return static_cast<std::uint64_t>(archive_filter_bytes(handle_->get(), 0));
  }

  void read_block() {
    const void* bytes = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    const int status = archive_read_data_block(handle_->get(), &bytes, &size, &offset);
    // A bad checksum is only a warning to libarchive.
    if (status != ARCHIVE_OK && status != ARCHIVE_EOF) handle_->fail();
    has_ended_ = status == ARCHIVE_EOF;
    if (!has_ended_ && size > 0) block_ = {static_cast<const char*>(bytes), size};
    // libarchive may follow a map of holes that it does not report, and then leaves stored bytes out.
    if (!sparse_size_ && !block_.empty() && is_tar() &&
        (static_cast<std::uint64_t>(offset) != position_ || consumed() != start_ + position_))
      throw Damage("its map of holes does not fit its size");
    if (!sparse_size_ || (!has_ended_ && size == 0)) return;
    const std::uint64_t resumes_at = has_ended_ ? *sparse_size_ : static_cast<std::uint64_t>(offset);
    if (resumes_at < position_) throw Damage("its map of holes is out of order");
    hole_ = resumes_at - position_;
  }

  std::shared_ptr<ArchiveHandle> handle_;
  std::optional<std::uint64_t> sparse_size_;
  std::uint64_t start_ = consumed();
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

std::string_view text_or_empty(const char* text) {
  return text == nullptr ? "" : text;
}

void add_posix_acl(ScannedEntry& entry, archive_entry* header, int wanted, std::string_view kind) {
  std::vector<std::string> rules;
  int type = 0;
  int permissions = 0;
  int tag = 0;
  int id = 0;
  const char* name = nullptr;
  archive_entry_acl_reset(header, wanted);
  while (archive_entry_acl_next(header, wanted, &type, &permissions, &tag, &id, &name) == ARCHIVE_OK) {
    const bool is_user = tag == ARCHIVE_ENTRY_ACL_USER || tag == ARCHIVE_ENTRY_ACL_USER_OBJ;
    const bool is_group = tag == ARCHIVE_ENTRY_ACL_GROUP || tag == ARCHIVE_ENTRY_ACL_GROUP_OBJ;
    std::string who;
    if (tag == ARCHIVE_ENTRY_ACL_USER || tag == ARCHIVE_ENTRY_ACL_GROUP) {
      who = text_or_empty(name);
      if (id >= 0 && who != std::to_string(id))
        who += who.empty() ? std::to_string(id) : fmt::format("({})", id);
    }
    rules.push_back(acl_rule(is_user                         ? "user"
                             : is_group                      ? "group"
                             : tag == ARCHIVE_ENTRY_ACL_MASK ? "mask"
                                                             : "other",
                             who, static_cast<unsigned>(permissions)));
  }
  add_acl(entry, kind, std::move(rules));
}

void add_attributes(ScannedEntry& entry, archive_entry* header) {
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  archive_entry_xattr_reset(header);
  while (archive_entry_xattr_next(header, &name, &value, &size) == ARCHIVE_OK)
    add_extended_attribute(entry, name, {static_cast<const char*>(value), size});
  if ((archive_entry_acl_types(header) & ARCHIVE_ENTRY_ACL_TYPE_NFS4) != 0) {
    const std::unique_ptr<char, decltype(&std::free)> text(
        archive_entry_acl_to_text(header, nullptr, ARCHIVE_ENTRY_ACL_STYLE_SEPARATOR_COMMA), std::free);
    entry.attributes.push_back("NFSv4 ACL: " + short_text(text_or_empty(text.get())));
  } else if (archive_entry_acl_types(header) != 0) {
    add_posix_acl(entry, header, ARCHIVE_ENTRY_ACL_TYPE_ACCESS, "access");
    add_posix_acl(entry, header, ARCHIVE_ENTRY_ACL_TYPE_DEFAULT, "default");
  }
  settle_attributes(entry);
}

Member describe(archive_entry* header) {
  const char* name = archive_entry_pathname(header);
  if (name == nullptr) throw Damage("an entry has no readable name");
  Member member{.entry = {.path = name}};
  ScannedEntry& entry = member.entry;
  const auto type = archive_entry_filetype(header);
  const bool is_device = type == AE_IFCHR || type == AE_IFBLK;
  set_type(member, type,
           is_device ? fmt::format("{}:{}", archive_entry_rdevmajor(header), archive_entry_rdevminor(header))
                     : "");
  set_mode(entry, archive_entry_perm(header));
  entry.owner = account_text(text_or_empty(archive_entry_uname(header)), archive_entry_uid(header));
  entry.group = account_text(text_or_empty(archive_entry_gname(header)), archive_entry_gid(header));
  add_attributes(entry, header);
  if (entry.kind == EntryKind::symlink) {
    if (const char* target = archive_entry_symlink(header)) entry.link_target = target;
  } else if (entry.kind == EntryKind::file && entry.limitation.empty()) {
    if (archive_entry_size(header) < 0) throw Damage("an entry has a negative size");
    entry.declared_size = archive_entry_size(header);
    if (const char* earlier = archive_entry_hardlink(header)) member.hard_link = earlier;
    if (archive_entry_is_data_encrypted(header) != 0) mark_encrypted(entry);
    member.is_sparse = archive_entry_sparse_count(header) > 0;
  }
  return member;
}

}  // namespace

ArchiveHandle::ArchiveHandle(EnableFormat enable, StreamPtr bytes, std::optional<Source> seekable)
    : bytes_(std::move(bytes)), seekable_(seekable) {
  if (!archive_) throw std::bad_alloc();
  enable(get());
  archive_read_set_callback_data(get(), this);
  archive_read_set_read_callback(get(), on_read);
  if (seekable_) archive_read_set_seek_callback(get(), on_seek);
  if (archive_read_open1(get()) != ARCHIVE_OK) fail();
}

std::string ArchiveHandle::unconsumed() const {
  const auto count = static_cast<std::size_t>(position_ - archive_filter_bytes(get(), 0));
  const std::string given = earlier_ + std::string(latest_);
  return given.substr(given.size() - std::min(count, given.size()));
}

std::uint64_t ArchiveHandle::header_size() const {
  return static_cast<std::uint64_t>(archive_filter_bytes(get(), 0) - archive_read_header_position(get()));
}

std::string_view ArchiveHandle::complaint() const {
  return text_or_empty(archive_error_string(get()));
}

// libarchive has one error code for both.
bool ArchiveHandle::lacks_codec() const {
  const std::string text = ascii_lower(complaint());
  const auto phrases = {"codec", "unsupported", "not supported", "unknown filter", "many filters"};
  return seekable_ && std::ranges::any_of(phrases, [&](const char* phrase) {
           return text.find(phrase) != std::string::npos;
         });
}

void ArchiveHandle::rethrow_input_failure() const {
  if (input_failure_) std::rethrow_exception(input_failure_);
}

void ArchiveHandle::fail() const {
  rethrow_input_failure();
  if (complaint().empty()) throw_truncated();
  // A header can ask for any amount, so this costs only the one archive.
  if (archive_errno(get()) == ENOMEM)
    throw Unsupported(fmt::format("it needs more memory than REA has here ({})", printable(complaint())));
  if (lacks_codec())
    throw Unsupported(
        fmt::format("it is compressed in a way that REA does not read ({})", printable(complaint())));
  throw Damage(fmt::format("the archive is truncated or corrupt ({})", printable(complaint())));
}

la_ssize_t ArchiveHandle::on_read(archive* /*reader*/, void* handle, const void** buffer) {
  // The library looks this far past the end of a tar or cpio, at most.
  constexpr std::size_t lookahead = 1024;
  auto& self = *static_cast<ArchiveHandle*>(handle);
  try {
    const std::string_view latest = std::exchange(self.latest_, {});
    self.earlier_ += latest.substr(latest.size() - std::min(latest.size(), lookahead));
    self.earlier_.erase(0, self.earlier_.size() - std::min(self.earlier_.size(), lookahead));
    const std::string_view chunk = self.latest_ = self.bytes_->next();
    self.position_ += static_cast<la_int64_t>(chunk.size());
    *buffer = chunk.data();
    return static_cast<la_ssize_t>(chunk.size());
  } catch (...) {
    self.input_failure_ = std::current_exception();
    return ARCHIVE_FATAL;
  }
}

la_int64_t ArchiveHandle::on_seek(archive* /*reader*/, void* handle, la_int64_t offset, int whence) {
  auto& self = *static_cast<ArchiveHandle*>(handle);
  const auto size = static_cast<la_int64_t>(self.seekable_->size);
  const la_int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? self.position_ : size;
  if (offset < -base || offset > size - base) return ARCHIVE_FATAL;
  self.position_ = base + offset;
  self.latest_ = {};
  self.bytes_ = stream_of(self.seekable_->from(static_cast<std::uint64_t>(self.position_)));
  return self.position_;
}

ArchiveReader::ArchiveReader(EnableFormat enable, StreamPtr bytes)
    : handle_(std::make_shared<ArchiveHandle>(enable, std::move(bytes))) {}

ArchiveReader::ArchiveReader(EnableFormat enable, Source file)
    : handle_(std::make_shared<ArchiveHandle>(enable, stream_of(file), file)) {}

std::optional<Member> ArchiveReader::next() {
  if (has_ended_) return next_queued();
  if (auto member = next_stored()) return member;
  has_ended_ = true;
  finish();
  return next_queued();
}

std::optional<Member> ArchiveReader::next_stored() {
  archive_entry* header = nullptr;
  const int status = archive_read_next_header(handle_->get(), &header);
  if (status == ARCHIVE_EOF) {
    handle_->rethrow_input_failure();
    return std::nullopt;
  }
  // Any other warning means that something was passed over.
  const bool is_about_names = status == ARCHIVE_WARN && has_foreign_text(header) &&
                              handle_->complaint().find("conver") != std::string_view::npos;
  if (status != ARCHIVE_OK && !is_about_names) fail_at_header();
  Member member = describe(header);
  sparse_size_ = member.is_sparse ? member.entry.declared_size : std::nullopt;
  review(member, header);
  ++stored_count_;
  return member;
}

StreamPtr ArchiveReader::open(std::size_t /*handle*/, ScannedEntry& /*entry*/) {
  return std::make_unique<EntryBytes>(handle_, sparse_size_);
}

void ArchiveReader::fail_at_header() const {
  if (archive_read_has_encrypted_entries(handle_->get()) > 0) {
    throw artifact_failure(ArtifactFault::unavailable,
                           "The archive is encrypted, so its entries cannot be listed.",
                           "Decrypt it with the tool that made it, and open the result.");
  }
  handle_->fail();
}

StreamPtr open_zip_entry_with_libarchive(Source entry) {
  auto handle = std::make_shared<ArchiveHandle>(archive_read_support_format_zip_streamable, stream_of(entry));
  archive_entry* header = nullptr;
  if (archive_read_next_header(handle->get(), &header) < ARCHIVE_WARN) handle->fail();
  return std::make_unique<EntryBytes>(std::move(handle), std::nullopt);
}

}  // namespace rea::artifact
