#include "workers/native/diff/compilers.h"

#include <fmt/core.h>

namespace rea::native {

std::vector<std::string> compilers_of(const Image& image) {
  constexpr std::size_t most_comment_bytes = 2048;
  constexpr std::string_view go_magic = "\xff Go buildinf:";
  constexpr std::size_t go_version_offset = 32;  // its length, in one byte, and then its text
  std::vector<std::string> compilers;
  for (const Section& section : image.sections) {
    std::string_view bytes = section.bytes.substr(0, most_comment_bytes);
    if (bytes.starts_with(go_magic)) {
      const std::string_view version =
          clamp(bytes, go_version_offset + 1, read_number(bytes, go_version_offset, 1).value_or(0));
      if (version.starts_with("go")) return {std::string(version)};
    }
    for (; section.name == ".comment" && !bytes.empty() && compilers.size() < 16;
         bytes = clamp(bytes, c_string(bytes).size() + 1)) {
      if (!c_string(bytes).empty()) compilers.emplace_back(c_string(bytes));
    }
  }
  if (image.format == Format::pe) {
    constexpr std::uint64_t linker_version_offset = 26;  // from the PE signature
    const std::uint64_t at = read_number(image.file, 0x3c, 4).value_or(0) + linker_version_offset;
    compilers.push_back(fmt::format("linker {}.{}", read_number(image.file, at, 1).value_or(0),
                                    read_number(image.file, at + 1, 1).value_or(0)));
  }
  return compilers;
}

}  // namespace rea::native
