#pragma once

// What a search of a package is asked and what it finds, as the session and the worker both hold it.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ipc/shared/digest.h"

namespace rea {

struct SearchQuery {
  static constexpr std::size_t max_pattern_length = 1000;
  static constexpr std::uint32_t max_unread = 100;  // in one answer

  std::string pattern;
  bool is_regex = false;
  bool ignores_case = false;
  std::string glob;       // empty for every file
  bool per_file = false;  // only the first match of each file is listed

  std::uint64_t offset = 0;
  std::uint32_t limit = 100;
  std::uint64_t unread_offset = 0;
};

enum class TextEncoding : std::uint8_t { bytes, utf16_le, utf16_be };

struct SearchMatch {
  static constexpr std::size_t max_text_bytes = 160;

  std::string path;  // "." for the root
  std::uint64_t line = 0;
  std::uint64_t offset = 0;  // like `length`, in the bytes of the file
  std::uint64_t length = 0;
  std::uint64_t count = 0;  // of matches in its file
  TextEncoding encoding = TextEncoding::bytes;
  // UTF-8. `text` is as much of the match as fits, and the others are its neighbours on the line.
  std::string before;
  std::string text;
  std::string after;
};

// A place that may hold matches which were not counted.
struct UnreadMember {
  std::string path;
  std::string reason;
};

struct SearchResult {
  std::optional<Digest> root_sha256;  // none for a folder
  std::uint64_t match_count = 0;
  std::uint64_t files_matched = 0;
  std::uint64_t files_searched = 0;
  std::uint64_t bytes_searched = 0;
  std::uint64_t unread_count = 0;
  // The pages that were asked for, in scan order.
  std::vector<SearchMatch> matches;
  std::vector<UnreadMember> unread;
};

}  // namespace rea
