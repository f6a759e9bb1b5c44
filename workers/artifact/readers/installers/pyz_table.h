#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/artifact.h"

namespace rea::artifact {

struct PyzRecord {
  static constexpr std::uint32_t module = 0, data = 2;  // other kinds are packages

  std::string name;
  std::uint32_t kind = 0;
  std::uint32_t start = 0;
  std::uint32_t size = 0;
};

struct PyzTable {
  std::vector<PyzRecord> records;
  std::uint64_t size = 0;  // in bytes
};

// A list of (name, (kind, start, size)) in the form of Python's marshal module.
PyzTable read_pyz_table(std::string_view bytes, const ScanLimits& limits);

}  // namespace rea::artifact
