// RPM's database of installed packages. One that differs from a seed only in a row reaches the header's
// reader.

#include <cstdint>
#include <cstdlib>

#include "workers/rpm/database.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rea;
  std::size_t named_bytes = 0;
  try {
    read_rpm_database({reinterpret_cast<const char*>(data), size}, false, [&](const InstalledRpm& package) {
      named_bytes += package.name.size();
      for (const auto tag : {rpm_tag::folder_names, rpm_tag::base_names})
        if (package.header.texts(tag).size() > size) std::abort();
      if (package.header.numbers(rpm_tag::folder_indexes).size() > size) std::abort();
    });
  } catch (const Damage&) {
    // The packages before the damage still count below.
  }
  if (named_bytes > size) std::abort();
  return 0;
}
