#include "workers/artifact/readers/7z_filters.h"

#include <libdeflate.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <utility>

#include "workers/artifact/readers/7z_layout.h"
#include "workers/artifact/readers/windows_text.h"

namespace rea::artifact {
namespace {

constexpr std::string_view arm64_method = "\x0a";
constexpr std::string_view riscv_method = "\x0b";

// With the numbers that xz has for them.
constexpr auto liblzma_methods = std::to_array<std::pair<std::string_view, std::uint64_t>>({
    {lzma_method, LzmaFilter::lzma1},
    {lzma2_method, 0x21},
    {"\x03", 0x03},              // Delta
    {"\x03\x03\x01\x03", 0x04},  // x86
    {"\x03\x03\x05\x01", 0x07},  // ARM
    {"\x03\x03\x07\x01", 0x08},  // Thumb
    {arm64_method, 0x0a},
    {riscv_method, 0x0b},
});

// Null if liblzma lacks a method.
StreamPtr decode_folder(const PackedFolder& folder) {
  if (!folder.is_chain || folder.coders.size() > 2) return nullptr;
  if (folder.coders.size() == 1 && folder.coders[0].method == copy_method) return stream_of(folder.packed);
  std::vector<LzmaFilter> chain;
  for (const std::size_t index : {folder.last, folder.first}) {
    const PackedFolder::Coder& coder = folder.coders[index];
    const auto* const known =
        std::ranges::find_if(liblzma_methods, [&](const auto& each) { return each.first == coder.method; });
    if (known == liblzma_methods.end()) return nullptr;
    if (chain.size() < folder.coders.size()) chain.push_back({known->second, coder.options});
  }
  try {
    return decompress_raw_lzma(stream_of(folder.packed), chain, folder.coders[folder.first].output_size);
  } catch (const Unsupported&) {
    return nullptr;
  }
}

class CrcChecked final : public Stream {
 public:
  CrcChecked(StreamPtr input, std::optional<std::uint32_t> declared)
      : input_(std::move(input)), declared_(declared) {}

  std::string_view next() override {
    const std::string_view chunk = input_->next();
    if (!chunk.empty()) crc_ = libdeflate_crc32(crc_, chunk.data(), chunk.size());
    if (chunk.empty() && declared_ && crc_ != declared_) throw Damage("it fails its CRC check");
    return chunk;
  }

 private:
  StreamPtr input_;
  std::optional<std::uint32_t> declared_;
  std::uint32_t crc_ = 0;
};

// The highest bit of a byte comes first.
bool is_flag_set(std::string_view flags, std::uint64_t index) {
  return index / 8 < flags.size() && (static_cast<std::uint8_t>(flags[index / 8]) & 0x80U >> index % 8) != 0;
}

class FilteredSevenZip final : public Container {
 public:
  FilteredSevenZip(Source file, SevenZipLayout layout, OpenPart with_libarchive)
      : file_(file), layout_(std::move(layout)), with_libarchive_(std::move(with_libarchive)) {
    // Both begin with a byte that says they are not stored elsewhere.
    names_ = std::string_view(layout_.names).substr(field(layout_.names, 0, 1).size());
    if (layout_.attributes.empty()) return;
    const std::size_t flags_size = layout_.attributes[0] != 0 ? 0 : (layout_.file_count + 7) / 8;
    has_attributes_ = field(layout_.attributes, 1, flags_size);
    attributes_ =
        std::string_view(layout_.attributes).substr(field(layout_.attributes, 0, flags_size + 2).size());
  }

  std::optional<Member> next() override {
    if (listed_ < layout_.file_count) return next_file();
    if (!names_.empty()) throw Damage("its header has more names than files");
    if (!std::exchange(has_ended_, true)) is_accounted = add_seven_zip_gaps(queued_, file_);
    return next_queued();
  }

  StreamPtr open(std::size_t handle, ScannedEntry& entry) override {
    if (!decoded_) return open_with_libarchive(handle, entry);
    // Nothing is decoded for the sake of files that no one reads.
    decoded_->begin_member(std::exchange(passed_over_, 0));
    decoded_->begin_member(std::exchange(unread_, 0));
    return std::make_unique<CrcChecked>(decoded_->open(), crc_);
  }

 private:
  Member next_file() {
    const std::size_t index = listed_++;
    Member member{.entry = {.path = take_name()}, .handle = index};
    ScannedEntry& entry = member.entry;
    const bool has_stream = !is_flag_set(layout_.empty_streams, index);
    const bool is_folder = !has_stream && !is_flag_set(layout_.empty_files, empty_count_++);
    const std::uint32_t mode = take_mode(index, is_folder);
    set_type(member, is_folder ? S_IFDIR : S_ISDIR(mode) ? S_IFREG : mode);
    set_mode(entry, mode);
    const std::uint64_t size = has_stream ? begin_stream() : 0;
    if (!has_stream) member.content = [] { return stream_of(std::string()); };
    if (entry.kind == EntryKind::symlink)
      entry.link_target = has_stream ? read_link_target(*open(index, entry)) : "";
    if (entry.kind == EntryKind::file) entry.declared_size = size;
    return member;
  }

  std::string take_name() {
    std::size_t size = 0;
    while (le16(names_, size) != 0) size += 2;
    const std::string name = from_utf16(names_.substr(0, size));
    names_.remove_prefix(size + 2);
    return name;
  }

  // As libarchive gives it.
  std::uint32_t take_mode(std::size_t index, bool is_folder) {
    constexpr std::uint32_t read_only = 1, has_unix_mode = 0x8000;
    std::uint32_t attributes = 0;
    if (!layout_.attributes.empty() && (has_attributes_.empty() || is_flag_set(has_attributes_, index))) {
      attributes = le32(attributes_, 0);
      attributes_.remove_prefix(4);
    }
    if ((attributes & has_unix_mode) != 0 && attributes >> 16 != 0) return attributes >> 16;
    return (is_folder ? 0777U : 0666U) & ((attributes & read_only) != 0 ? 0555U : 0777U);
  }

  std::uint64_t begin_stream() {
    passed_over_ += std::exchange(unread_, 0);
    if (files_.empty()) {
      if (folder_count_ == layout_.folders.size()) throw Damage("its header has more files than streams");
      const PackedFolder& folder = layout_.folders[folder_count_++];
      files_ = folder.files;
      passed_over_ = 0;
      decoded_.reset();
      if (StreamPtr bytes = decode_folder(folder)) {
        decoded_.emplace(std::move(bytes));
        library_.reset();
      }
    }
    const PackedFile file = files_.front();
    files_ = files_.subspan(1);
    crc_ = file.crc;
    return unread_ = file.size;
  }

  // Begun afresh, libarchive lists without decoding.
  StreamPtr open_with_libarchive(std::size_t index, ScannedEntry& entry) {
    constexpr unsigned max_starts = 16;
    if (!library_) {
      if (++library_starts_ > max_starts)
        throw Unsupported("it follows too many changes of compression method");
      library_ = with_libarchive_();
      library_listed_ = 0;
    }
    for (; library_listed_ <= index; ++library_listed_)
      if (!library_->next()) throw Changed();
    return library_->open(0, entry);
  }

  Source file_;
  SevenZipLayout layout_;
  OpenPart with_libarchive_;
  std::string_view names_;  // these three from the next file on
  std::string_view attributes_;
  std::span<const PackedFile> files_;
  std::string_view has_attributes_;  // empty if every file has
  std::size_t listed_ = 0;
  std::size_t empty_count_ = 0;
  std::size_t folder_count_ = 0;
  bool has_ended_ = false;

  std::optional<ConsecutiveBytes> decoded_;  // the current folder
  std::uint64_t passed_over_ = 0;            // in it, before the current file
  std::uint64_t unread_ = 0;                 // of the current file
  std::optional<std::uint32_t> crc_;

  ContainerPtr library_;
  std::size_t library_listed_ = 0;
  unsigned library_starts_ = 0;
};

bool has_new_filter(const PackedFolder& folder) {
  return std::ranges::any_of(folder.coders, [](const PackedFolder::Coder& coder) {
    return coder.method == arm64_method || coder.method == riscv_method;
  });
}

}  // namespace

ContainerPtr open_7z_with_new_filters(Source file, OpenPart with_libarchive) try {
  Coverage unused(file);
  SevenZipLayout layout = read_seven_zip_layout(file, unused);
  if (std::ranges::none_of(layout.folders, has_new_filter)) return nullptr;
  return std::make_unique<FilteredSevenZip>(file, std::move(layout), std::move(with_libarchive));
} catch (const Changed&) {
  throw;
} catch (const Damage&) {
  return nullptr;  // libarchive says what is wrong with it, if anything is
}

}  // namespace rea::artifact
