#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace rea::explain {

inline bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

// The runs of letters, digits and underscores, as views into `text`.
inline std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (auto at = text.begin(); (at = std::find_if(at, text.end(), is_word_character)) != text.end();) {
    const auto end = std::find_if_not(at, text.end(), is_word_character);
    words.emplace_back(at, end);
    at = end;
  }
  return words;
}

}  // namespace rea::explain
