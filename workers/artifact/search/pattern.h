#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "ipc/search.h"

namespace re2 {
class RE2;
}

namespace rea::artifact {

// Part of a text, by position.
struct Extent {
  std::size_t start = 0;
  std::size_t end = 0;
};

// What a search looks for. Safe on any thread.
class SearchPattern {
 public:
  // Throws invalid_request.
  explicit SearchPattern(const SearchQuery& query);
  SearchPattern(const SearchPattern&) = delete;
  SearchPattern& operator=(const SearchPattern&) = delete;
  ~SearchPattern();

  // The first match at or after `from` that is not empty. What precedes it counts for `^` and `\b`.
  [[nodiscard]] std::optional<Extent> find(std::string_view text, std::size_t from) const;

  // False only if `bytes` cannot hold a match in that form of UTF-16.
  [[nodiscard]] bool may_occur_in(std::string_view bytes, TextEncoding encoding) const;

  // Whether a match can be as long as its line.
  [[nodiscard]] bool repeats() const { return repeats_; }
  // Whether it names characters beyond the European alphabets.
  [[nodiscard]] bool names_other_scripts() const { return names_other_scripts_; }
  // Whether it spells bytes above 0x7f, which may be those of a byte order mark.
  [[nodiscard]] bool names_high_bytes() const { return names_high_bytes_; }

 private:
  std::string literal_;
  std::array<std::string, 2> wide_literals_;  // little-endian, then big-endian
  std::unique_ptr<re2::RE2> expression_;      // unless those will do
  bool repeats_ = false;
  bool names_other_scripts_ = false;
  bool names_high_bytes_ = false;
};

}  // namespace rea::artifact
