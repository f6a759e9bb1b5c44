#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "workers/bytecode/module.h"

namespace rea::dotnet {

// The PE file around an assembly. Whoever has compared some of its bytes claims them, and the rest is
// declared, so that nothing can change unseen. Only places and sizes, times and the identifiers of a build
// are left out.
class Image {
 public:
  // Throws Damage if it has no CLI header.
  explicit Image(bytecode::Module& module);

  [[nodiscard]] std::string_view cli_header() const { return cli_header_; }
  // To the end of the section.
  [[nodiscard]] std::string_view from(std::uint32_t address) const;
  // What an address and a size at `offset` in `header` stand for.
  [[nodiscard]] std::string_view directory(std::string_view header, std::uint64_t offset) const;

  std::string_view claim(std::string_view part);
  std::string_view claim(std::uint32_t address, std::uint64_t size) {
    return claim(field(from(address), 0, size));
  }
  // Up to the first zero byte.
  std::string_view claim_text(std::string_view rest);

  struct Unclaimed {
    std::size_t count = 0;     // of the bytes that are no padding
    std::uint32_t offset = 0;  // of the first
  };
  Unclaimed declare_unclaimed(std::string_view part, std::string_view place);
  void declare_the_rest();

 private:
  struct Section {
    std::uint32_t address = 0;
    std::string_view bytes;
    std::string_view name;
  };

  void read_sections(std::string_view table);
  void declare_headers(std::uint64_t start, std::string_view headers);
  void declare_startup();
  void declare_relocations();
  void declare_debug_directory();
  void declare_resources(std::string_view tree, std::uint32_t offset, const std::string& path,
                         unsigned depth);

  bytecode::Module& module_;
  std::vector<bool> is_claimed_;
  std::vector<Section> sections_;
  std::string_view optional_header_;
  std::string_view directories_;
  std::string_view cli_header_;
  bool is_wide_ = false;
};

}  // namespace rea::dotnet
