#pragma once

// Which files the readers take. The workers that only need to know this link none of them.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "workers/streams/bytes.h"

namespace rea::bytecode {

inline bool is_wasm(std::string_view head) {
  return head.starts_with(std::string_view("\0asm\1\0\0\0", 8));
}

inline constexpr unsigned oldest_python = 8;
inline constexpr std::array<std::uint16_t, 7> python_magics{3413, 3425, 3439, 3495, 3531, 3571, 3627};

// The x of CPython 3.x, or 0. Alphas and betas have other numbers, and other opcodes.
inline unsigned python_version(std::string_view head) {
  if (!has_at(head, 2, "\r\n")) return 0;
  const auto* const found = std::ranges::find(python_magics, le16(head, 0));
  return found == python_magics.end() ? 0
                                      : oldest_python + static_cast<unsigned>(found - python_magics.begin());
}

inline bool is_pyc(std::string_view head) {
  return python_version(head) != 0 && has_at(head, 5, std::string_view("\0\0\0", 3));
}

// Whether a PE file is IL, alone or beside machine code that was compiled from it. `read(offset, length)`
// gives its bytes, or throws Damage.
template <class Read>
bool is_assembly(Read read) try {
  constexpr std::uint64_t most_sections = 96;
  if (read(0, 2) != "MZ") return false;
  const std::uint64_t start = le32(read(0x3c, 4), 0);
  const auto header = read(start, 24 + 112 + 15 * 8);
  const std::uint64_t directories = 24 + (le16(header, 24) == 0x20b ? 112 : 96);
  if (le32(header, 0) != 0x4550 || le32(header, directories - 4) < 15) return false;
  const std::uint32_t runtime = le32(header, directories + 14 * 8);
  for (std::uint64_t index = 0; index < std::min<std::uint64_t>(le16(header, 6), most_sections); ++index) {
    const auto section = read(start + 24 + le16(header, 20) + 40 * index, 40);
    const std::uint32_t within = runtime - le32(section, 12);
    if (runtime == 0 || within >= le32(section, 16)) continue;
    const auto cli = read(std::uint64_t{le32(section, 20)} + within, 72);
    return le32(cli, 0) == 72 && ((le32(cli, 16) & 1) != 0 || le32(cli, 64) != 0);
  }
  return false;
} catch (const Damage&) {
  return false;
}

inline bool is_dotnet(std::string_view bytes) {
  return is_assembly(
      [&](std::uint64_t offset, std::uint64_t length) { return field(bytes, offset, length); });
}

}  // namespace rea::bytecode
