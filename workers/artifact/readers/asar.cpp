#include <fmt/core.h>

#include "ipc/shared/text.h"
#include "workers/artifact/folder_access.h"
#include "workers/artifact/names.h"
#include "workers/artifact/readers/asar_header.h"
#include "workers/artifact/readers/outside.h"
#include "workers/artifact/readers/readers.h"

namespace rea::artifact {
namespace {

constexpr std::uint64_t max_header_bytes = 256 << 20;

// An ASAR gives a link's target from its root. Everywhere else, and once it is unpacked, a target starts from
// the link's folder.
std::string from_own_folder(std::string_view link, std::string_view target) {
  if (target.starts_with('/')) return std::string(target);
  for (std::size_t slash = 0;
       (slash = link.find('/')) != link.npos && target.starts_with(link.substr(0, slash + 1));) {
    link.remove_prefix(slash + 1);
    target.remove_prefix(slash + 1);
  }
  std::string path;
  for (const char c : link)
    if (c == '/') path += "../";
  return path.append(target);
}

class AsarReader final : public Container {
 public:
  AsarReader(Source file, Neighbourhood companions, const ScanLimits& limits)
      : companions_(std::move(companions)) {
    const std::string sizes = file.read(0, 16);
    const std::uint64_t json_size = le32(sizes, 12);
    if (json_size > max_header_bytes) throw Damage("its ASAR header is over 256 MiB");
    data_ = file.from(std::uint64_t{8} + le32(sizes, 4));
    AsarHeader header = parse_asar_header(file.read(16, json_size), limits);
    records_ = std::move(header.records);
    if (header.has_other_values)
      add_outside(queued_, outside::headers, std::vector{file.part(16, json_size)});
    add_gaps(file, 16 + json_size);
    std::vector<std::string_view> paths;
    for (const AsarRecord& record : records_) paths.emplace_back(record.path);
    order_ = collated_order(paths);
  }

  std::optional<Member> next() override {
    if (position_ == order_.size()) return next_queued();
    const std::size_t handle = order_[position_++];
    const AsarRecord& record = records_[handle];
    Member member{.entry = {.path = record.path, .executable = record.is_executable}, .handle = handle};
    if (record.is_directory) {
      member.entry.kind = EntryKind::directory;
    } else if (record.link) {
      member.entry.kind = EntryKind::symlink;
      member.entry.link_target = from_own_folder(record.path, *record.link);
    } else {
      describe_file(record, member);
    }
    return member;
  }

  StreamPtr open(std::size_t handle, ScannedEntry& /*entry*/) override {
    const AsarRecord& record = records_[handle];
    if (!record.is_unpacked) return stream_of(data_.part(*record.offset, *record.size));
    Fd companion = companions_.folder->open(companions_.prefix + record.path);
    const struct stat status = status_of(companion.get());
    return open_disk_file(std::move(companion), status);
  }

  [[nodiscard]] bool has_random_access() const override { return true; }

 private:
  void add_gaps(Source file, std::uint64_t header_end) {
    Coverage coverage(file);
    coverage.claim(0, header_end);
    for (const AsarRecord& record : records_) {
      const bool is_packed_file = !record.is_directory && !record.link && !record.is_unpacked;
      if (is_packed_file && record.size && record.offset && *record.offset <= data_.size)
        coverage.claim(data_.start - file.start + *record.offset, *record.size);
    }
    coverage.add_gaps(queued_);
  }

  void describe_file(const AsarRecord& record, Member& member) const {
    if (!record.size || (!record.is_unpacked && !record.offset))
      throw Damage(fmt::format("its entry {} has no valid size and offset", quote(record.path)));
    member.entry.declared_size = record.size;
    member.entry.unpacked = record.is_unpacked;
    member.integrity = &record.integrity;
    if (record.is_unpacked) {
      if (!has_companion(record))
        member.entry.limitation =
            "The entry is kept beside its ASAR, in the .unpacked folder, and no file is there.";
    } else if (*record.offset > data_.size || *record.size > data_.size - *record.offset) {
      throw Damage(
          fmt::format("the archive is truncated: its entry {} ends past the end", quote(record.path)));
    }
  }

  [[nodiscard]] bool has_companion(const AsarRecord& record) const {
    if (companions_.folder == nullptr) return false;
    // In a folder that holds the ASAR too, `..` would reach its other files.
    static_cast<void>(normal_path(record.path));
    const auto mode = companions_.folder->mode_of(companions_.prefix + record.path);
    return mode && S_ISREG(*mode);
  }

  Neighbourhood companions_;
  Source data_;
  std::vector<AsarRecord> records_;
  std::vector<std::uint32_t> order_;
  std::size_t position_ = 0;
};

}  // namespace

ContainerPtr open_asar(Source file, Neighbourhood companions, const ScanLimits& limits) {
  return std::make_unique<AsarReader>(file, std::move(companions), limits);
}

}  // namespace rea::artifact
