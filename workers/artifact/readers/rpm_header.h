#pragma once

// One header of an RPM: an index of 16-byte records (tag, type, offset, count), then the store that they
// point into.

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "workers/artifact/readers/container.h"

namespace rea::artifact {

// Lists with an item for each file, but for `folder_names`, which `folder_indexes` points into.
namespace rpm_tag {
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
  // The header that begins `rest`.
  explicit RpmHeader(Source rest);
  RpmHeader(const RpmHeader&) = delete;
  RpmHeader& operator=(const RpmHeader&) = delete;

  [[nodiscard]] std::uint64_t size() const { return bytes_.size(); }
  [[nodiscard]] std::vector<std::uint32_t> tags() const;

  // These are empty if the tag is absent, or of another type.
  [[nodiscard]] std::vector<std::string_view> texts(std::uint32_t tag) const;
  [[nodiscard]] std::vector<std::uint64_t> numbers(std::uint32_t tag) const;
  [[nodiscard]] std::string_view bytes(std::uint32_t tag) const;

  // The parts of the store that hold no value of a tag for which `is_explained` is true.
  [[nodiscard]] std::vector<Source> unexplained(bool (*is_explained)(std::uint32_t tag,
                                                                     std::size_t size)) const;

 private:
  struct Value {
    std::uint32_t type = 0;
    std::string_view bytes;
  };

  std::string bytes_;
  std::string_view store_;
  Source store_source_;
  std::map<std::uint32_t, Value> values_;
};

// The header as files under RPM/: scripts, dependencies, and all else that does not only say when and
// where the package was built.
void add_header_files(std::deque<Member>& members, const RpmHeader& header);

}  // namespace rea::artifact
