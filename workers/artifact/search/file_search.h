#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "ipc/search.h"
#include "workers/artifact/search/pattern.h"

namespace rea::artifact {

struct FileMatches {
  std::uint64_t count = 0;
  std::map<std::uint64_t, SearchMatch> kept;  // by their number in the file, and without a path
  bool has_cut_line = false;                  // see FileSearch::longest_line
};

// Finds the matches in one file as its bytes pass: in the bytes themselves and in their UTF-16 strings.
// Matches never overlap, and do not depend on how the bytes are cut into chunks.
class FileSearch {
 public:
  // In a longer line, a match of a pattern that repeats is seen only up to `longest_cut_match`.
  static constexpr std::size_t longest_line = 8 << 20;
  static constexpr std::size_t longest_cut_match = 1 << 20;

  // `keeps` says of each match, by its number, whether to describe it.
  FileSearch(const SearchPattern& pattern, std::function<bool(std::uint64_t)> keeps)
      : pattern_(pattern), keeps_(std::move(keeps)) {}

  void add(std::string_view chunk);
  FileMatches finish();

 private:
  class Reading;
  static constexpr std::size_t block_bytes = 512 << 10;

  void read_mark();
  [[nodiscard]] std::optional<std::size_t> last_line_start(std::size_t latest) const;
  void search_full_buffer();
  void search(std::size_t limit);
  void record(const Reading& reading);
  std::uint64_t line_at(std::size_t position, bool is_marked_text);

  const SearchPattern& pattern_;
  std::function<bool(std::uint64_t)> keeps_;
  FileMatches matches_;

  std::string buffer_;
  std::size_t full_size_ = block_bytes;   // at which the buffer is searched
  std::uint64_t base_ = 0;                // its offset in the file
  std::size_t resume_ = 0;                // where in it the next match may begin
  std::optional<TextEncoding> declared_;  // by a byte order mark; none until the start has been looked at

  struct LineCount {
    std::size_t position = 0;
    std::uint64_t line = 1;
  };
  std::array<LineCount, 2> lines_;  // of the bytes, and of the UTF-16 that a mark declares
};

}  // namespace rea::artifact
