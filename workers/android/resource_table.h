#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/android/chunks.h"

namespace rea::android {

bool is_resource_table(std::string_view bytes);

// An APK's resources.arsc. The bytes must outlive it.
class ResourceTable {
 public:
  explicit ResourceTable(std::string_view bytes);

  [[nodiscard]] std::optional<std::string> name_of(std::uint32_t id) const;

  // Ids are what code uses, but one new resource moves all that follow it.
  enum class Ids : std::uint8_t { shown, left_out };
  // A line for each value: `0x7f0e001b string/app_name [de] = "Notizen"`.
  std::string text(Ids ids);

  std::string damage;  // why there is no more; empty if all was read

 private:
  struct Package {
    StringPool types;
    StringPool keys;
  };
  struct Entry {
    std::string_view bytes;  // from its start to the end of its chunk
    std::string_view configuration;
    const Package* package = nullptr;
    std::uint8_t type = 0;  // among the package's names
  };

  void read_package(const Chunk& chunk);
  void read_type(const Chunk& chunk, std::uint32_t package_id, std::uint32_t first_type);
  [[nodiscard]] std::string value_of(const Entry& entry) const;

  std::uint64_t size_;
  StringPool strings_;
  std::deque<Package> packages_;
  std::multimap<std::uint32_t, Entry> entries_;  // by id
};

}  // namespace rea::android
