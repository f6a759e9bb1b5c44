#include "workers/native/diff/url_texts.h"

#include <algorithm>

#include "workers/native/sorted.h"

namespace rea::native {

std::vector<std::string> url_texts_of(const Program& program) {
  constexpr std::string_view mark = "://";
  constexpr std::size_t longest_scheme = 5;
  constexpr std::size_t longest_der_header = 4;
  const Image& image = program.image();
  std::vector<FileRange> strings;
  for (const Literal& literal : program.strings()) {
    if (literal.size != literal.text.size() || literal.text.find(mark) == std::string_view::npos) continue;
    const Section& section = *image.section_at(literal.address);
    strings.push_back({section.file_offset + (literal.address - section.address), literal.size});
  }
  std::ranges::sort(strings, {}, &FileRange::offset);

  std::vector<std::string_view> texts;
  for (std::size_t at = image.file.find(mark); at != std::string_view::npos;) {
    const std::size_t next = image.file.find(mark, at + mark.size());
    std::size_t start = at - std::min(at, longest_scheme);
    // No further than the next, so that nothing is copied over and over.
    std::size_t end = std::min({next, image.file.size(), at + 4096});
    if (const FileRange* string = last_at_or_before(strings, at, &FileRange::offset);
        string != nullptr && at - string->offset < string->size) {
      start = std::max<std::size_t>(start, string->offset);
      end = std::min<std::size_t>(end, string->offset + string->size);
    }
    // In a certificate, a tag and a length before the URL say where it ends.
    const std::size_t header = at - std::min(at, longest_scheme + longest_der_header);
    const std::size_t tag = image.file.substr(header, at - header).find_first_of("\x86\x16");
    if (tag != std::string_view::npos) start = std::min(start, header + tag);
    texts.push_back(image.file.substr(start, end_of_text(image.file.substr(0, end), at) - start));
    at = next;
  }
  sort_distinct(texts);
  return {texts.begin(), texts.end()};
}

}  // namespace rea::native
