#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/apple/cursor.h"

// The outer structure of a Mach-O file. Unlike a loader, this accepts commands that contradict each
// other, which is what an analyst wants to see.
namespace rea::apple {

struct Slice {
  std::string_view bytes;
  std::uint64_t file_offset = 0;
  std::optional<std::uint64_t> alignment;  // only in a universal binary
};

// One for a thin file.
std::vector<Slice> slices_of(std::string_view file);

struct LoadCommand {
  std::uint32_t kind = 0;
  std::uint64_t offset = 0;  // within the slice
  std::string_view bytes;
};

struct Header {
  explicit Header(std::string_view slice);

  [[nodiscard]] std::string architecture() const;
  // At the first field after a command's kind and size.
  [[nodiscard]] Cursor fields_of(const LoadCommand& command) const;

  Endian endian = Endian::little;
  std::size_t pointer_size = 8;
  std::uint32_t cpu_type = 0;
  std::uint32_t cpu_subtype = 0;
  std::uint32_t file_type = 0;
  std::uint32_t flags = 0;
  std::vector<LoadCommand> commands;
};

// "LC_SEGMENT_64", or the number in hex.
std::string command_name(std::uint32_t kind);

}  // namespace rea::apple
