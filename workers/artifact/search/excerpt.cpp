#include "workers/artifact/search/excerpt.h"

#include <algorithm>

#include "ipc/shared/text.h"

namespace rea::artifact {
namespace {

constexpr std::size_t window_bytes = 80;

bool continues_character(char byte) {
  return (byte & 0xc0) == 0x80;
}

// The length of the character that `text` begins with. 0 where a line, or a string of a binary, ends.
std::size_t readable_length(std::string_view text) {
  if (text.empty()) return 0;
  std::size_t length = 0;
  const char32_t character = next_code_point(text, length);
  const bool is_control = (character < ' ' && character != '\t') || character == 0x7f;
  return is_control || (character == 0xfffd && length == 1) ? 0 : length;
}

std::string_view readable_start(std::string_view text, std::size_t most) {
  std::size_t size = 0;
  for (std::size_t length = 0; (length = readable_length(text.substr(size))) > 0 && size + length <= most;)
    size += length;
  return text.substr(0, size);
}

std::string_view readable_end(std::string_view text, std::size_t most) {
  text.remove_prefix(text.size() - std::min(text.size(), most));
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length = readable_length(text.substr(at));
    at += std::max<std::size_t>(length, 1);
    if (length == 0) start = at;
  }
  return text.substr(start);
}

}  // namespace

void quote_match(SearchMatch& match, std::string_view text, Extent found) {
  // A pattern of bytes may end inside a character.
  for (int more = 0; more < 3 && found.end < text.size() && continues_character(text[found.end]) &&
                     (text[found.end - 1] & 0x80) != 0;
       ++more)
    ++found.end;
  const std::string whole = escape_invalid_utf8(
      text.substr(found.start, std::min(found.end - found.start, SearchMatch::max_text_bytes + 4)));
  match.text = utf8_prefix(whole, SearchMatch::max_text_bytes);
  const std::size_t room = window_bytes - std::min(window_bytes, whole.size());
  // What one side leaves goes to the other.
  const std::size_t wanted_after = readable_start(text.substr(found.end), room / 2).size();
  std::string_view before = readable_end(text.substr(0, found.start), room - wanted_after);
  before.remove_prefix(std::min(before.find_first_not_of(" \t"), before.size()));
  match.before = before;
  match.after = readable_start(text.substr(found.end), room - before.size());
}

}  // namespace rea::artifact
