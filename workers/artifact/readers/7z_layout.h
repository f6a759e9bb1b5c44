#pragma once

// What a 7z's header says, of which libarchive gives no account.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/artifact/readers/outside.h"

namespace rea::artifact {

inline constexpr std::string_view seven_zip_magic = "7z\xbc\xaf\x27\x1c";
inline constexpr std::string_view lzma_method = "\x03\x01\x01";
inline constexpr std::string_view lzma2_method = "\x21";
inline constexpr std::string_view copy_method("\0", 1);

struct PackedFile {
  std::uint64_t size = 0;
  std::optional<std::uint32_t> crc;
};

// Files that are compressed as one.
struct PackedFolder {
  struct Coder {
    std::string method;
    std::string options;
    std::uint64_t output_size = 0;
  };

  Source packed;
  std::vector<Coder> coders;
  bool is_chain = true;   // over that one packed stream, unlike BCJ2
  std::size_t first = 0;  // the coder that reads it
  std::size_t last = 0;   // the coder that gives the files
  std::vector<PackedFile> files;
};

struct SevenZipLayout {
  std::vector<PackedFolder> folders;
  std::uint64_t file_count = 0;
  // The properties of the files, as they are stored.
  std::string names;
  std::string empty_streams;
  std::string empty_files;
  std::string attributes;
};

// The header is at the end, and libarchive 3.6 takes a missing one for an empty archive.
Source seven_zip_header(Source file);

// Claims the header and the packed streams. Throws Damage unless all of the header serves the members.
SevenZipLayout read_seven_zip_layout(Source file, Coverage& coverage);

// Adds the bytes outside the members. False unless all others are known to serve the members.
bool add_seven_zip_gaps(std::deque<Member>& members, Source file);

}  // namespace rea::artifact
