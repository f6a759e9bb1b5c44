#pragma once

// Microsoft's compound file (MS-CFB): a small FAT file system, in which an MSI keeps its streams.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/artifact.h"
#include "workers/streams/bytes.h"

namespace rea::artifact {

inline constexpr std::string_view compound_file_magic = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";

struct CompoundStream {
  std::string path;  // with the storages that it lies in
  std::uint64_t size = 0;
  std::vector<Source> pieces;
};

// The 16 bytes that say which application the file is for. Empty if they are missing.
std::string compound_file_class(Source file);

std::vector<CompoundStream> read_compound_file(Source file, const ScanLimits& limits);

}  // namespace rea::artifact
