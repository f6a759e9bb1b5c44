#pragma once

// The header of a universal ("fat") Mach-O file.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "workers/artifact/readers/container.h"

namespace rea::artifact {

struct Slice {
  std::string name;  // its architecture, made unique within the file
  std::uint32_t cpu_type = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

inline constexpr std::size_t universal_header_size = 4096;

// A Java class begins with the same four bytes.
bool is_universal(std::string_view head);

// In header order. None overlap, but they may lie past the end of the file.
std::vector<Slice> read_slices(std::string_view head);

ContainerPtr open_universal(Source file);

}  // namespace rea::artifact
