#pragma once

// Bytes of an archive that belong to no member. They are listed as files under names of ours, unless they
// are all zeros.

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "workers/artifact/readers/container.h"
#include "workers/streams/codecs.h"

namespace rea::artifact {

namespace outside {
inline constexpr std::string_view before = "[before archive]";
inline constexpr std::string_view between = "[between members]";
inline constexpr std::string_view after = "[after archive]";
inline constexpr std::string_view after_package = "[after package]";
inline constexpr std::string_view after_compression = "[after compressed data]";
inline constexpr std::string_view compression_header = "[compression header]";
inline constexpr std::string_view comment = "[archive comment]";
inline constexpr std::string_view headers = "[member headers]";
inline constexpr std::string_view signing_block = "[signing block]";
// The commands that an installer runs, one a line. A diff ranks it as an install script.
inline constexpr std::string_view install_commands = "[install commands]";
}  // namespace outside

inline bool is_zeros(std::string_view bytes) {
  // Each byte equals the next, which memcmp finds out many at a time.
  return bytes.empty() || (bytes.front() == '\0' && bytes.starts_with(bytes.substr(1)));
}

// The pieces, one after another.
StreamPtr joined(std::vector<Source> pieces);

// These return the new member, or null if there was nothing to list.
Member* add_outside(std::deque<Member>& members, std::string_view name, std::string bytes);
Member* add_outside(std::deque<Member>& members, std::string_view name, std::vector<Source> pieces);

void add_outside(std::deque<Member>& members, StrayBytes stray);

// Which ranges of a file its reader has explained.
class Coverage {
 public:
  explicit Coverage(Source file) : file_(file) {}

  // Whatever lies past the end of the file is ignored.
  void claim(std::uint64_t start, std::uint64_t size);

  // The rest, in order.
  std::vector<Source> gaps();
  // The rest, as what comes before, between and after the claims.
  void add_gaps(std::deque<Member>& members);

 private:
  Source file_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> claims_;  // start and end
};

}  // namespace rea::artifact
