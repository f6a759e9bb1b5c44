// Any bytes give a document, perhaps cut short, whose text has no more lines than its elements account for.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "workers/android/manifest.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rea::android;
  const Xml xml = read_xml({reinterpret_cast<const char*>(data), size});
  exposure_of(xml);
  std::ptrdiff_t most_lines = 0;
  for (const Element& element : xml.elements) most_lines += 2 + std::ssize(element.attributes);
  if (std::ranges::count(text_of(xml), '\n') > most_lines) std::abort();
  return 0;
}
