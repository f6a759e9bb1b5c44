#include "workers/artifact/readers/installers/compound_file.h"

#include <algorithm>
#include <utility>

#include "workers/artifact/budget.h"
#include "workers/artifact/names.h"
#include "workers/artifact/readers/windows_text.h"

namespace rea::artifact {
namespace {

constexpr std::size_t compound_header_size = 512;
constexpr std::size_t directory_record_size = 128;
constexpr std::uint32_t first_marker = 0xfffffffa;  // these numbers and above stand for no sector or record

void require_compound(bool is_sound) {
  if (!is_sound) throw Damage("its compound file structure is corrupt");
}

// Which sector follows which. No sector may be used twice, so no walk is longer than the table.
class AllocationTable {
 public:
  AllocationTable() = default;
  explicit AllocationTable(std::string links) : links_(std::move(links)), is_used_(links_.size() / 4) {}

  // At most `most` sectors of the chain.
  std::vector<std::uint32_t> take_chain(std::uint32_t sector, std::uint64_t most = UINT64_MAX) {
    std::vector<std::uint32_t> chain;
    for (; sector < first_marker && chain.size() < most; sector = le32(links_, std::uint64_t{sector} * 4)) {
      require_compound(sector < is_used_.size() && !is_used_[sector]);
      is_used_[sector] = true;
      chain.push_back(sector);
    }
    return chain;
  }

 private:
  std::string links_;
  std::vector<bool> is_used_;
};

class CompoundFile {
 public:
  explicit CompoundFile(Source file) : file_(file), header_(file.read(0, compound_header_size)) {
    const unsigned sector_shift = le16(header_, 30);
    require_compound((sector_shift == 9 || sector_shift == 12) && le16(header_, 32) == 6);
    sector_size_ = std::uint64_t{1} << sector_shift;
    sectors_ = AllocationTable(read_sectors(table_sectors()));
    directory_ = read_sectors(sectors_.take_chain(le32(header_, 48)));
    small_sectors_ = AllocationTable(read_sectors(sectors_.take_chain(le32(header_, 60))));
    holders_of_small_ = sectors_.take_chain(le32(record(0), 116));
  }

  // The records of a storage form a binary tree.
  std::vector<CompoundStream> streams(const ScanLimits& limits) && {
    enum Type : std::uint8_t { storage = 1, stream = 2 };
    std::vector<CompoundStream> found;
    std::vector<bool> is_seen(directory_.size() / directory_record_size);
    std::vector<std::pair<std::uint32_t, std::string>> unread{{le32(record(0), 76), ""}};
    for (std::uint64_t count = 0; !unread.empty();) {
      const auto [number, prefix] = std::move(unread.back());
      unread.pop_back();
      if (number >= first_marker) continue;
      require_compound(number < is_seen.size() && !is_seen[number]);
      is_seen[number] = true;
      const std::string_view item = record(number);
      const std::string path = prefix + from_utf16(item.substr(0, 64));
      check_entry_count(limits, ++count, path);
      check_path_length(limits, path);
      unread.emplace_back(le32(item, 72), prefix);
      unread.emplace_back(le32(item, 68), prefix);
      if (item[66] == storage) unread.emplace_back(le32(item, 76), path + '/');
      if (item[66] == stream) found.push_back(locate(path, item));
    }
    return found;
  }

 private:
  static constexpr std::uint64_t small_sector_size = 64;

  [[nodiscard]] std::string_view record(std::uint32_t number) const {
    return field(directory_, std::uint64_t{number} * directory_record_size, directory_record_size);
  }

  [[nodiscard]] std::uint64_t start_of(std::uint32_t sector) const {
    return (std::uint64_t{sector} + 1) * sector_size_;
  }

  [[nodiscard]] std::string read_sectors(const std::vector<std::uint32_t>& sectors) const {
    constexpr std::uint64_t max_table_bytes = 256 << 20;
    if (sectors.size() * sector_size_ > max_table_bytes) throw Damage("one of its tables is over 256 MiB");
    std::string bytes;
    for (const std::uint32_t sector : sectors) bytes += file_.read(start_of(sector), sector_size_);
    return bytes;
  }

  // The header lists the first 109. Each further sector of the list ends with the number of the next.
  [[nodiscard]] std::vector<std::uint32_t> table_sectors() const {
    const std::uint64_t count = le32(header_, 44);
    require_compound(count <= file_.size / sector_size_);
    std::vector<std::uint32_t> sectors;
    for (std::string list = header_.substr(76) + header_.substr(68, 4);;) {
      for (std::size_t at = 0; at + 4 < list.size() && sectors.size() < count; at += 4)
        sectors.push_back(le32(list, at));
      if (sectors.size() == count) return sectors;
      list = file_.read(start_of(le32(list, list.size() - 4)), sector_size_);
    }
  }

  [[nodiscard]] std::uint64_t start_of_small(std::uint32_t sector) const {
    const std::uint64_t offset = sector * small_sector_size;
    require_compound(offset / sector_size_ < holders_of_small_.size());
    return start_of(holders_of_small_[offset / sector_size_]) + offset % sector_size_;
  }

  CompoundStream locate(std::string path, std::string_view item) {
    // With sectors of 512 bytes, the high half of a size may be anything.
    CompoundStream stream{std::move(path),
                          sector_size_ == compound_header_size ? le32(item, 120) : le64(item, 120)};
    require_compound(stream.size <= file_.size);
    const bool is_small = stream.size < le32(header_, 56);
    const std::uint64_t unit = is_small ? small_sector_size : sector_size_;
    std::uint64_t left = stream.size;
    for (const std::uint32_t sector :
         (is_small ? small_sectors_ : sectors_).take_chain(le32(item, 116), (left + unit - 1) / unit)) {
      const Source piece =
          file_.part(is_small ? start_of_small(sector) : start_of(sector), std::min(left, unit));
      left -= piece.size;
      if (!stream.pieces.empty() && stream.pieces.back().start + stream.pieces.back().size == piece.start) {
        stream.pieces.back().size += piece.size;
      } else {
        stream.pieces.push_back(piece);
      }
    }
    require_compound(left == 0);
    return stream;
  }

  Source file_;
  std::string header_;
  std::uint64_t sector_size_ = 0;
  AllocationTable sectors_;
  AllocationTable small_sectors_;
  std::string directory_;
  std::vector<std::uint32_t> holders_of_small_;  // the sectors in which the small ones lie
};

}  // namespace

std::string compound_file_class(Source file) {
  const std::string header = file.read_some(0, compound_header_size);
  if (header.size() < compound_header_size || !header.starts_with(compound_file_magic) ||
      le16(header, 30) > 12)
    return {};
  return file.read_some(((std::uint64_t{le32(header, 48)} + 1) << le16(header, 30)) + 80, 16);
}

std::vector<CompoundStream> read_compound_file(Source file, const ScanLimits& limits) {
  return CompoundFile(file).streams(limits);
}

}  // namespace rea::artifact
