// libarchive lists one of an image's directory trees. All of them are walked again here, to find the sectors
// that its listing leaves out: boot code, and files that only another tree names.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "ipc/shared/text.h"
#include "workers/artifact/readers/composite.h"
#include "workers/artifact/readers/libarchive.h"
#include "workers/artifact/readers/outside.h"
#include "workers/artifact/readers/readers.h"
#include "workers/artifact/readers/udf.h"

namespace rea::artifact {
namespace {

constexpr std::uint64_t sector = 2048;
constexpr std::uint64_t first_descriptor = 16 * sector;
constexpr std::size_t fixed_record_size = 33;

std::string from_joliet(std::string_view stored) {
  std::string name;
  for (std::size_t at = 0; at + 2 <= stored.size(); at += 2)
    append_utf8(name, big_endian<std::uint16_t>(stored, at));
  if (name.ends_with(";1")) name.resize(name.size() - 2);
  return name;
}

class IsoReader final : public ArchiveReader {
 public:
  IsoReader(Source file, const ScanLimits& limits)
      : ArchiveReader(archive_read_support_format_iso9660, file),
        file_(file),
        limits_(limits),
        coverage_(file) {}

 private:
  struct Folder {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    std::string path;  // in a Joliet tree
  };

  void review(Member& member, archive_entry* /*header*/) override {
    listed_paths_.insert(member.entry.path);
    if (member.entry.declared_size > 0U) ++listed_sizes_[*member.entry.declared_size];
  }

  void finish() override {
    read_descriptors();
    // libarchive does not say where a file lies. An extent was listed if all of its size were.
    for (const auto& [size, starts] : extents_) {
      if (starts.size() > listed_sizes_[size]) continue;
      for (const std::uint64_t start : starts) coverage_.claim(start, size);
    }
    if (has_udf(file_)) add_udf_files();
    coverage_.add_gaps(queued_);
  }

  void add_udf_files() {
    is_accounted = false;
    auto members = read_udf(file_, limits_, coverage_,
                            [&](const std::string& path) { return !listed_paths_.contains(path); });
    if (members) {
      queued_ = std::move(*members);
    } else {
      limitations.emplace_back(
          "The image also has a UDF file system, which is damaged or of a kind that REA does not read. "
          "It lies outside the listed files.");
    }
  }

  void read_descriptors() {
    enum Type : std::uint8_t { primary = 1, supplementary = 2, terminator = 255 };
    constexpr std::uint64_t max_descriptors = 16;
    for (std::uint64_t index = 0; index < max_descriptors; ++index) {
      const std::uint64_t start = first_descriptor + index * sector;
      const std::string descriptor = file_.read_some(start, sector);
      if (descriptor.size() < sector || !has_at(descriptor, 1, "CD001")) return;
      const auto type = static_cast<std::uint8_t>(descriptor[0]);
      if (type == primary || type == supplementary) {
        coverage_.claim(start, sector);
        read_tree(descriptor, type == supplementary && has_at(descriptor, 88, "%/"));
      } else if (type == terminator) {
        coverage_.claim(start, 7);
        // mkisofs and libarchive note their version and the time in the next sector.
        const std::string note = file_.read_some(start + sector, 5);
        if (note.starts_with("MKI ") || note == "INFO ") coverage_.claim(start + sector, sector);
        return;
      }
    }
  }

  void read_tree(std::string_view descriptor, bool is_joliet) {
    for (const std::uint64_t table :
         {le32(descriptor, 140), le32(descriptor, 144), be32(descriptor, 148), be32(descriptor, 152)})
      if (table != 0) coverage_.claim(table * sector, le32(descriptor, 132));
    std::vector<Folder> unread{{le32(descriptor, 158) * sector, le32(descriptor, 166)}};
    std::set<std::uint64_t> seen;  // sectors, so that folders which overlap or form a ring cost no more
    while (!unread.empty()) {
      const Folder folder = std::move(unread.back());
      unread.pop_back();
      for (std::uint64_t at = folder.start;
           at < std::min(folder.start + folder.size, file_.size) && seen.insert(at).second; at += sector)
        read_records(at, is_joliet ? &folder.path : nullptr, unread);
    }
  }

  void read_records(std::uint64_t start, const std::string* joliet_folder, std::vector<Folder>& unread) {
    enum Flag : std::uint8_t { folder = 0x02, continues = 0x80 };
    const std::string bytes = file_.read_some(start, sector);
    for (std::string_view rest = bytes; !rest.empty();) {
      const std::string_view record = rest.substr(0, static_cast<std::uint8_t>(rest[0]));
      if (record.size() <= fixed_record_size) return;
      coverage_.claim(start + bytes.size() - rest.size(), record.size());
      rest.remove_prefix(record.size());
      const std::string_view name = record.substr(fixed_record_size, static_cast<std::uint8_t>(record[32]));
      const bool is_compressed =
          read_rock_ridge(record.substr(std::min(fixed_record_size + (name.size() | 1), record.size())));
      if (name.size() == 1 && static_cast<std::uint8_t>(name[0]) <= 1) continue;  // `.` and `..`

      Folder extent{le32(record, 2) * sector, le32(record, 10)};
      if (joliet_folder != nullptr && is_accounted) {
        // Windows shows these names.
        extent.path = *joliet_folder + from_joliet(name);
        is_accounted = listed_paths_.contains(extent.path);
        extent.path += '/';
      }
      const bool is_in_parts =
          std::exchange(file_continues_, (record[25] & continues) != 0) || file_continues_;
      if ((record[25] & folder) != 0) {
        unread.push_back(std::move(extent));
      } else if (is_in_parts || is_compressed) {
        coverage_.claim(extent.start, extent.size);
      } else if (extent.size > 0) {
        extents_[extent.size].insert(extent.start);
      }
    }
  }

  // Claims the continuation areas. True if the file is compressed with zisofs.
  bool read_rock_ridge(std::string_view area, unsigned depth = 0) {
    constexpr unsigned max_depth = 8;
    bool is_compressed = false;
    bool has_continued = depth == max_depth;
    while (area.size() >= 4 && static_cast<std::uint8_t>(area[2]) >= 4) {
      const std::string_view item = area.substr(0, static_cast<std::uint8_t>(area[2]));
      area.remove_prefix(item.size());
      is_compressed = is_compressed || item.starts_with("ZF");
      if (!item.starts_with("CE") || item.size() < 28 || std::exchange(has_continued, true)) continue;
      const std::uint64_t start = le32(item, 4) * sector + le32(item, 12);
      const std::string more = file_.read_some(start, std::min<std::uint64_t>(le32(item, 20), sector));
      coverage_.claim(start, more.size());
      is_compressed = read_rock_ridge(more, depth + 1) || is_compressed;
    }
    return is_compressed;
  }

  Source file_;
  const ScanLimits& limits_;
  Coverage coverage_;
  std::set<std::string> listed_paths_;
  std::map<std::uint64_t, std::size_t> listed_sizes_;         // how many files have each
  std::map<std::uint64_t, std::set<std::uint64_t>> extents_;  // their starts, by size
  bool file_continues_ = false;                               // in the next record
};

// Its first entry begins the system use area of the root folder's first record.
bool has_rock_ridge(Source file, std::string_view descriptor) {
  return has_at(file.read_some(le32(descriptor, 158) * sector, 64), fixed_record_size + 1, "SP");
}

ContainerPtr open_udf(Source file, const ScanLimits& limits) {
  Coverage coverage(file);
  auto members = read_udf(file, limits, coverage, [](const std::string&) { return true; });
  if (!members) return nullptr;
  coverage.add_gaps(*members);
  ContainerPtr volume = in_sequence({part_of(std::move(*members))});
  volume->is_accounted = false;
  return volume;
}

}  // namespace

// Every system prefers UDF to plain ISO 9660, whose names are cut short. Only Rock Ridge has modes and links.
ContainerPtr open_iso(Source file, const ScanLimits& limits) {
  const std::string descriptor = file.read(first_descriptor, sector);
  const bool has_iso = has_at(descriptor, 1, "CD001");
  if (has_iso && std::uint64_t{le32(descriptor, 80)} * le16(descriptor, 128) > file.size) throw_truncated();
  if (has_udf(file) && !(has_iso && has_rock_ridge(file, descriptor))) {
    if (ContainerPtr volume = open_udf(file, limits)) return volume;
  }
  if (!has_iso) throw Unsupported("its UDF file system is damaged, or of a kind that REA does not read");
  return std::make_unique<IsoReader>(file, limits);
}

}  // namespace rea::artifact
