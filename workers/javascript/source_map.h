#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rea::javascript {

// What a source map says of the script that it was made for. Nothing checks that it tells the truth.
class SourceMap {
 public:
  static constexpr std::uint32_t absent = UINT32_MAX;

  struct Mapping {
    std::uint32_t offset = 0;  // in the script
    std::uint32_t source = absent;
    std::uint32_t line = 0;  // in that source, from 0
    std::uint32_t name = absent;
  };

  // Null if it is no plain source map. One whose mappings break off keeps those before. `json` must outlive
  // it.
  static std::unique_ptr<SourceMap> read(std::string_view json, std::string_view script);

  // The one that covers the offset, if it has a source.
  [[nodiscard]] const Mapping* mapping_at(std::uint32_t offset) const;
  // The original of the name that starts there, if it is one that a variable could have.
  [[nodiscard]] std::string_view name_at(std::uint32_t offset) const;

  [[nodiscard]] std::size_t source_count() const { return sources_.size(); }
  // Without a scheme or leading dots.
  [[nodiscard]] std::string source_path(std::uint32_t source) const;
  [[nodiscard]] bool has_content(std::uint32_t source) const {
    return source < contents_.size() && !contents_[source].empty();
  }
  [[nodiscard]] std::string content(std::uint32_t source) const;

 private:
  void decode(std::string_view mappings, std::string_view script);

  // As JSON spells them.
  std::vector<std::string_view> sources_;
  std::vector<std::string_view> contents_;
  std::vector<std::string_view> names_;
  std::vector<Mapping> mappings_;  // by offset
};

// What a script's last `sourceMappingURL` comment names: a view into the script, or nothing.
std::string_view source_map_url(std::string_view script);

}  // namespace rea::javascript
