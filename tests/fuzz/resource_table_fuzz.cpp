// Any bytes give a resource table, perhaps cut short, whose text is in proportion to them.

#include <cstdint>
#include <cstdlib>

#include "workers/android/resource_table.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using rea::android::ResourceTable;
  ResourceTable table({reinterpret_cast<const char*>(data), size});
  if (table.text(ResourceTable::Ids::shown).size() > 1024 * size + (64 << 20)) std::abort();
  return 0;
}
