#include "workers/artifact/readers/windows_text.h"

#include <algorithm>

#include "ipc/shared/text.h"
#include "workers/streams/bytes.h"

namespace rea::artifact {

std::string from_utf16(std::string_view little_endian) {
  std::size_t size = 0;
  while (size + 2 <= little_endian.size() && le16(little_endian, size) != 0) size += 2;
  return to_valid_utf8(decode_saved_text(std::string("\xff\xfe").append(little_endian.substr(0, size))));
}

std::string from_code_page(std::string_view bytes) {
  if (is_utf8(bytes)) return std::string(bytes);
  std::string text;
  for (const char byte : bytes) append_utf8(text, static_cast<std::uint8_t>(byte));
  return text;
}

std::string with_slashes(std::string path) {
  std::ranges::replace(path, '\\', '/');
  return path;
}

}  // namespace rea::artifact
