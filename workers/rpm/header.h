#pragma once

// One header of an RPM: an index of 16-byte records (tag, type, offset, count), then the store that they
// point into.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "workers/streams/bytes.h"

namespace rea {

namespace rpm_tag {
enum PackageTag : std::uint32_t {
  name = 1000,
  version = 1001,
  release = 1002,
  epoch = 1003,
  vendor = 1011,
  license = 1014,
  architecture = 1022,
};

// Lists with an item for each file, but for `folder_names`, which `folder_indexes` points into.
enum FileTag : std::uint32_t {
  file_sizes = 1028,
  file_modes = 1030,
  device_numbers = 1033,
  link_targets = 1036,
  file_flags = 1037,
  file_owners = 1039,
  file_groups = 1040,
  file_devices = 1095,
  file_inodes = 1096,
  folder_indexes = 1116,
  base_names = 1117,
  folder_names = 1118,
  long_file_sizes = 5008,
  file_capabilities = 5010,
};
}  // namespace rpm_tag

class RpmHeader {
 public:
  static constexpr int max_bytes = 256 << 20;

  // The header that begins `rest`, a part of a package.
  explicit RpmHeader(Source rest);
  // As the database of installed packages holds it.
  explicit RpmHeader(std::string blob);
  RpmHeader(const RpmHeader&) = delete;
  RpmHeader& operator=(const RpmHeader&) = delete;

  [[nodiscard]] std::uint64_t size() const { return bytes_.size(); }
  [[nodiscard]] std::vector<std::uint32_t> tags() const;

  // These are empty if the tag is absent, or of another type.
  [[nodiscard]] std::string_view text(std::uint32_t tag) const;  // the first
  [[nodiscard]] std::vector<std::string_view> texts(std::uint32_t tag) const;
  [[nodiscard]] std::vector<std::uint64_t> numbers(std::uint32_t tag) const;
  [[nodiscard]] std::string_view bytes(std::uint32_t tag) const;

  // Offsets from the header's start.
  struct Extent {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
  };
  [[nodiscard]] Extent extent_of(std::uint32_t tag) const;
  [[nodiscard]] std::uint64_t store_start() const { return store_start_; }

 private:
  struct Value {
    std::uint32_t type = 0;
    std::string_view bytes;
  };

  enum class Repeats : std::uint8_t { refused, replace };
  void read_index(std::size_t start, Repeats repeats);

  std::string bytes_;
  std::size_t store_start_ = 0;
  std::map<std::uint32_t, Value> values_;
};

}  // namespace rea
