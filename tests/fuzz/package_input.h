#pragma once

// What the fuzz targets of the package readers share.

#include <cstddef>
#include <cstdint>

#include "ipc/artifact.h"
#include "workers/streams/bytes.h"

namespace rea::artifact {

// Small, so that a bomb costs the fuzzer no time.
inline constexpr ScanLimits fuzz_limits{
    .max_entries = 200, .max_total_bytes = 1 << 20, .max_entry_bytes = 1 << 20};

// Runs `read` on the input as a file. Refusing it is fine; any other exception is a finding.
template <class Read>
int read_as_file(const std::uint8_t* data, std::size_t size, Read read) {
  Spool file;
  file.append({reinterpret_cast<const char*>(data), size});
  try {
    read(file.source());
  } catch (const Damage&) {
  } catch (const Failure&) {
  }
  return 0;
}

}  // namespace rea::artifact
