// The formats that come through a decompressor, whose checksum is at the very end.

#include <archive_entry.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "ipc/image.h"
#include "ipc/shared/text.h"
#include "ipc/shared/unicode.h"
#include "ipc/shared/words.h"
#include "workers/artifact/readers/composite.h"
#include "workers/artifact/readers/libarchive.h"
#include "workers/artifact/readers/outside.h"
#include "workers/artifact/readers/readers.h"
#include "workers/artifact/readers/tar_headers.h"
#include "workers/streams/decoder.h"
#include "workers/streams/parallel.h"

namespace rea::artifact {
namespace {

using namespace std::string_view_literals;

// What follows the end marker.
class Trailer final : public Stream {
 public:
  explicit Trailer(std::shared_ptr<ArchiveHandle> handle)
      : handle_(std::move(handle)), first_(stream_of(handle_->unconsumed())) {}

  std::string_view next() override {
    constexpr std::uint64_t max_size = 1 << 30;
    std::string_view chunk = first_->next();
    if (chunk.empty()) chunk = handle_->bytes().next();
    if ((size_ += chunk.size()) > max_size)
      throw Damage("over 1 GiB of other data follows the archive's end");
    return chunk;
  }

 private:
  std::shared_ptr<ArchiveHandle> handle_;
  StreamPtr first_;
  std::uint64_t size_ = 0;
};

class SharedStream final : public Stream {
 public:
  explicit SharedStream(std::shared_ptr<Stream> input) : input_(std::move(input)) {}
  std::string_view next() override { return input_->next(); }

 private:
  std::shared_ptr<Stream> input_;
};

enum class Place : std::uint8_t { after_archive, after_compression };

// Is shown what follows an archive, and says whether it has taken that as another.
using TakeSequel = std::function<bool(const std::shared_ptr<Cursor>& rest, Place place)>;

class StreamedReader : public ArchiveReader {
 public:
  StreamedReader(EnableFormat enable, StreamPtr bytes, StrayBytesPtr stray, TakeSequel take_sequel = nullptr)
      : ArchiveReader(enable, std::move(bytes)),
        stray_(std::move(stray)),
        take_sequel_(std::move(take_sequel)) {}

  std::optional<Member> next() final {
    if (auto member = ArchiveReader::next()) return member;
    if (!stray_) return std::nullopt;
    drain(*trailer_);
    if (take_sequel_ &&
        take_sequel_(std::make_shared<Cursor>(stream_of(stray_->trailer)), Place::after_compression))
      stray_->trailer.clear();
    add_outside(queued_, std::move(*std::exchange(stray_, nullptr)));
    return next_queued();
  }

 protected:
  // Queues it, from its first byte that is not zero, and returns its beginning. It is not kept in memory.
  std::string_view queue_trailer() {
    trailer_ = std::make_shared<Cursor>(std::make_unique<Trailer>(handle_));
    if (!skip_zeros(*trailer_)) return {};
    if (take_sequel_ && take_sequel_(trailer_, Place::after_archive)) {
      stray_.reset();
      return {};
    }
    // An archive that follows these bytes is not unpacked.
    take_sequel_ = nullptr;
    queued_.push_back(
        {.entry = {.path = std::string(outside::after), .outside_members = true},
         .content = [shared = trailer_]() -> StreamPtr { return std::make_unique<SharedStream>(shared); }});
    return trailer_->peek(tar_block);
  }

 private:
  StrayBytesPtr stray_;  // null once it has been queued, or left to a sequel
  TakeSequel take_sequel_;
  std::shared_ptr<Cursor> trailer_;
};

class TarReader final : public StreamedReader {
 public:
  TarReader(StreamPtr bytes, const StrayBytesPtr& stray, const std::shared_ptr<TarNotes>& notes)
      : StreamedReader(archive_read_support_format_tar, noting_tar_headers(std::move(bytes), notes), stray),
        notes_(notes) {}

 private:
  // To Linux, two spellings of one name are two files.
  void restore_spelling(std::string& text, std::map<std::uint64_t, std::string>& stored) const {
    auto found = stored.extract(stored_count_);
    if (found && is_utf8(text) && unicode::to_nfc(text) == unicode::to_nfc(found.mapped()))
      text = std::move(found.mapped());
  }

  void review(Member& member, archive_entry* /*header*/) override {
    restore_spelling(member.entry.path, notes_->unicode_names);
    restore_spelling(member.entry.link_target ? *member.entry.link_target : member.hard_link,
                     notes_->unicode_targets);
    member.handle = static_cast<std::size_t>(archive_filter_bytes(handle_->get(), 0));
    if (member.entry.kind == EntryKind::directory && is_one_of(member.entry.path, {".", "./", "/"}))
      note_root(member.entry);
    auto found = notes_->ambiguities.extract(stored_count_);
    if (!found) return;
    member.entry.ambiguity = std::move(found.mapped());
    is_accounted = false;
  }

  // The top folder itself is no member, but tar gives its permissions to the folder that it unpacks into.
  void note_root(const ScannedEntry& folder) {
    if ((*folder.mode & S_IWOTH) == 0 && folder.attributes.empty()) return;
    if (root_) {
      gather(notes_->headers, fmt::format("an earlier ./: mode {:04o} {}\n", *root_->entry.mode,
                                          join(root_->entry.attributes, "; ")));
    }
    root_ = made_member(image_path::root, "");
    root_->entry.outside_members = true;
    root_->entry.attributes = folder.attributes;
    set_mode(root_->entry, *folder.mode);
  }

  void finish() override {
    // libarchive takes input that stops between two members for a whole archive.
    if (handle_->header_size() == 0) throw Damage("the archive is truncated: its end marker is missing");
    if (notes_->member_count != stored_count_) {
      is_accounted = false;
      limitations.emplace_back(
          "The tar's headers can be read in more than one way, so other tools may find other entries in it.");
    }
    if (root_) queued_.push_back(std::move(*root_));
    add_outside(queued_, outside::between, std::move(notes_->padding));
    add_outside(queued_, outside::headers, std::move(notes_->headers));
    add_outside(queued_, outside::comment, std::move(notes_->comment));
    if (begins_with_tar_header(queue_trailer())) {
      queued_.back().entry.ambiguity =
          "More entries follow the tar's end marker. Some tools, npm among them, may unpack them.";
    }
  }

  std::shared_ptr<TarNotes> notes_;
  std::optional<Member> root_;
};

class CpioReader final : public StreamedReader {
 public:
  CpioReader(StreamPtr bytes, StrayBytesPtr stray, TakeSequel take_sequel)
      : StreamedReader(archive_read_support_format_cpio, std::move(bytes), std::move(stray),
                       std::move(take_sequel)) {}

 private:
  // Whether libarchive took no more for the latest header than one with these texts needs.
  [[nodiscard]] bool is_header_tight(std::uint64_t texts_size) const {
    constexpr std::uint64_t terminator_and_padding = 1 + 3 + 3;
    const int format = archive_format(handle_->get());
    const std::uint64_t fixed_size =
        format == ARCHIVE_FORMAT_CPIO_POSIX                                            ? 76
        : format == ARCHIVE_FORMAT_CPIO_BIN_LE || format == ARCHIVE_FORMAT_CPIO_BIN_BE ? 26
                                                                                       : 110;
    return handle_->header_size() <= fixed_size + texts_size + terminator_and_padding;
  }

  // libarchive skips whatever follows the NUL in a name, and the data of a folder.
  void review(Member& member, archive_entry* header) override {
    const ScannedEntry& entry = member.entry;
    const bool has_unread_data = !entry.declared_size && !entry.link_target && archive_entry_size(header) > 0;
    if (has_unread_data || !is_header_tight(entry.path.size() + entry.link_target.value_or("").size()))
      is_accounted = false;
  }

  void finish() override {
    // After a bad header libarchive searches for the next. If that is the end marker, it does not even warn.
    if (!is_header_tight(std::strlen("TRAILER!!!"))) throw Damage("the header of the next entry is corrupt");
    queue_trailer();
  }
};

// Linux unpacks one archive after another, each with a compression of its own or none.
class Initramfs {
 public:
  explicit Initramfs(Source file) : packed_size_(file.size), stray_(std::make_shared<StrayBytes>()) {
    is_compressed_ = codec_of(file.read_some(0, codec_magic_size)).has_value();
    upcoming_ = unpacked(file, stray_);
  }

  ContainerPtr next_archive() {
    if (!upcoming_) return nullptr;
    ++archive_count_;
    ContainerPtr reader = std::make_unique<CpioReader>(
        std::move(upcoming_), stray_, [this](const auto& rest, Place place) { return take(rest, place); });
    reader_ = reader.get();
    return reader;
  }

 private:
  // Each reads through all of the plain ones before it.
  static constexpr unsigned max_archives = 32;

  static bool is_newc(std::string_view head) {
    return head.starts_with("070701") || head.starts_with("070702");
  }

  // Too few bytes for any archive, and they begin as one would.
  static bool is_cut_start(std::string_view head) {
    static constexpr std::array magics{"07070"sv, "\x1f\x8b"sv, "\3757zXZ"sv,         "\x28\xb5\x2f\xfd"sv,
                                       "BZh"sv,   "\x5d\0\0"sv, "\x02\x21\x4c\x18"sv, "\x04\x22\x4d\x18"sv};
    return !head.empty() && head.size() < codec_magic_size &&
           std::ranges::any_of(
               magics,
               [&](std::string_view magic) { return magic.starts_with(head.substr(0, magic.size())); });
  }

  // Most codecs show their first bytes soon. One block of LZ4 can take 8 MiB.
  static bool may_be_compressed_newc(Cursor& rest) {
    for (const std::size_t enough : {256 << 10, 9 << 20}) {
      const std::string_view head = rest.peek(enough);
      try {
        return is_newc(Cursor(decompress_if_needed(stream_of(std::string(head)))).peek(6));
      } catch (const Damage&) {
        // More may make it readable. If not, its reader says what is wrong.
      }
    }
    return true;
  }

  // It stays among the bytes after the archive.
  bool pass_over(std::string_view cause) {
    reader_->limitations.push_back(
        fmt::format("What follows archive {} was not unpacked: {}.", archive_count_, cause));
    return false;
  }

  bool take(const std::shared_ptr<Cursor>& rest, Place place) {
    const bool may_be_compressed = place == Place::after_compression || !is_compressed_;
    const std::string head(rest->peek(codec_magic_size).substr(0, codec_magic_size));
    if (is_cut_start(head)) throw_truncated();
    if (const std::string_view codec = foreign_codec_of(head); may_be_compressed && !codec.empty())
      return pass_over(fmt::format("REA does not read {}", codec));
    const bool has_codec = may_be_compressed && codec_of(head);
    if (!(has_codec ? may_be_compressed_newc(*rest) : is_newc(head))) return false;
    if (archive_count_ == max_archives) return pass_over(fmt::format("REA reads {} in a row", max_archives));
    upcoming_ = std::make_unique<SharedStream>(rest);
    if (!may_be_compressed) return true;
    stray_ = std::make_shared<StrayBytes>();
    is_compressed_ = has_codec;
    if (has_codec)
      upcoming_ = read_ahead_if_large(decompress_if_needed(std::move(upcoming_), stray_), packed_size_);
    return true;
  }

  std::uint64_t packed_size_;
  StrayBytesPtr stray_;
  StreamPtr upcoming_;
  Container* reader_ = nullptr;  // of the current archive
  bool is_compressed_ = false;
  unsigned archive_count_ = 0;
};

}  // namespace

StreamPtr unpacked(Source file, StrayBytesPtr stray) {
  if (const auto codec = foreign_codec_of(file.read_some(0, codec_magic_size)); !codec.empty())
    throw Unsupported(fmt::format("it is compressed with {}, which REA does not read", codec));
  return read_ahead_if_large(decompress_if_needed(stream_of(file), std::move(stray)), file.size);
}

ContainerPtr open_tar(Source file) {
  const auto stray = std::make_shared<StrayBytes>();
  return open_unpacked_tar(unpacked(file, stray), stray);
}

ContainerPtr open_unpacked_tar(StreamPtr bytes, const StrayBytesPtr& stray) {
  return std::make_unique<TarReader>(std::move(bytes), stray, std::make_shared<TarNotes>());
}

ContainerPtr open_cpio(Source file) {
  const auto stray = std::make_shared<StrayBytes>();
  return std::make_unique<CpioReader>(unpacked(file, stray), stray, nullptr);
}

ContainerPtr open_initramfs(Source file) {
  return in_turn([image = std::make_shared<Initramfs>(file)] { return image->next_archive(); });
}

}  // namespace rea::artifact
