#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace rea {

// Items [old_begin, old_end) give way to [new_begin, new_end).
struct Edit {
  std::uint32_t old_begin = 0;
  std::uint32_t old_end = 0;
  std::uint32_t new_begin = 0;
  std::uint32_t new_end = 0;
};

struct EditScript {
  std::vector<Edit> edits;  // in order, with equal items between any two
  bool is_coarse = false;   // some edit replaces a stretch that there was no effort left to align
};

// Always a correct script, in about `effort` steps at worst. The bound counts steps rather than
// time, so the same input gives the same script on every machine.
EditScript diff_sequences(std::span<const std::string_view> before, std::span<const std::string_view> after,
                          std::int64_t effort);

}  // namespace rea
