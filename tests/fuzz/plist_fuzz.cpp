// Whatever is let through to libplist is within the depth that was asked for.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "workers/plist/plist.h"

namespace {

unsigned array_depth(plist_t node) {
  unsigned deepest = 0;
  for (std::uint32_t index = 0; index < plist_array_get_size(node); ++index)
    deepest = std::max(deepest, 1 + array_depth(plist_array_get_item(node, index)));
  return deepest;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr unsigned max_depth = 3;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (!rea::plist_excess(bytes, max_depth).empty()) return 0;
  if (array_depth(rea::parse_plist(bytes).get()) > max_depth + 1) std::abort();
  return 0;
}
