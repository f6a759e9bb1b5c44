#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rea::content {

// A text cut into the units that are compared. Joined, they are the text again.
struct Fragments {
  std::vector<std::string_view> pieces;  // lines with their line ends, or parts of long lines
  std::vector<std::uint32_t> lines;      // the line that each is on, from 1
  bool is_minified = false;              // most of the text is on lines that had to be cut

  // Pieces [begin, end) as one view.
  [[nodiscard]] std::string_view joined(std::uint32_t begin, std::uint32_t end) const;
};

enum class LongLines : std::uint8_t { cut_at_tokens, keep };

// Even a kept line is cut where it would exceed max_line_bytes.
Fragments cut_into_fragments(std::string_view text, LongLines long_lines);

// `piece` with one stand-in for every name of one or two characters, which minifiers deal out anew
// on each build.
std::string without_short_names(std::string_view piece);

}  // namespace rea::content
