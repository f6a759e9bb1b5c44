#include "workers/content/continued_words.h"

#include "workers/content/pattern.h"

namespace rea::content {

std::vector<ContinuedWord> continued_words(std::string_view code, CommentStyle style) {
  static const Pattern word(R"(\S+(?:(?:\\\r?\n)+\S*[^\s\\])+)");
  static const Pattern continuation(R"(\\\r?\n)");
  std::vector<ContinuedWord> words;
  // In RTF it is a line break.
  const bool is_rtf = style == CommentStyle::hash && code.starts_with("{\\rtf");
  if (is_rtf || (code.find("\\\n") == code.npos && code.find("\\\r\n") == code.npos)) return words;
  word.each_match(code, [&](std::string_view stored) {
    words.push_back({stored, std::string(stored)});
    continuation.replace_all(words.back().joined, "");
    return true;
  });
  return words;
}

}  // namespace rea::content
