#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace rea {

// An input that holds several texts, parted by 0x1e.
struct InputParts {
  InputParts(const std::uint8_t* data, std::size_t size) : rest(reinterpret_cast<const char*>(data), size) {}

  std::string_view take() {
    const std::string_view part = rest.substr(0, rest.find('\x1e'));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    return part;
  }

  std::string_view rest;
};

}  // namespace rea
