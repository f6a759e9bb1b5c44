#pragma once

// A second look at a tar on its way to libarchive, which passes over padding, unused fields and unknown pax
// records without a word, and settles in its own way what other tools read differently.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "workers/streams/bytes.h"

namespace rea::artifact {

inline constexpr std::size_t tar_block = 512;

bool begins_with_tar_header(std::string_view bytes);

// It covers a member by the time that libarchive lists it.
struct TarNotes {
  std::string comment;
  std::string headers;                               // what else headers hold that no entry shows
  std::string padding;                               // where it is not zeros
  std::map<std::uint64_t, std::string> ambiguities;  // by the member's number
  // Likewise, the names and link targets that are not ASCII, as stored. libarchive gives them in NFC.
  std::map<std::uint64_t, std::string> unicode_names;
  std::map<std::uint64_t, std::string> unicode_targets;
  std::uint64_t member_count = 0;
};

// The same bytes.
StreamPtr noting_tar_headers(StreamPtr bytes, std::shared_ptr<TarNotes> notes);

}  // namespace rea::artifact
