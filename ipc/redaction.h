#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rea {

struct TextRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

inline constexpr std::string_view redacted_marker = "<redacted>";

// Where secrets occur in `text`, in order. Occurrences that overlap are one range, so that
// removing one secret cannot leave the end of another.
std::vector<TextRange> find_secrets(std::string_view text, std::span<const std::string> secrets);

// `text` with the marker in place of each such range.
std::string redact(std::string_view text, std::span<const std::string> secrets);

}  // namespace rea
