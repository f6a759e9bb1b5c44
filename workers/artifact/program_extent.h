#pragma once

// Where a program ends, and so where a payload could begin.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "workers/streams/bytes.h"

namespace rea::artifact {

// The end of the code and data that a loader maps from an ELF, PE or thin Mach-O file. None for any other
// file, or if its headers do not lie in `head`.
std::optional<std::uint64_t> loaded_end(std::string_view head);

// The end of all that the headers of an ELF or PE file describe. The file's size if that is not known.
std::uint64_t program_end(Source file, std::string_view head);

// Whether a program of this size has room for an installer's payload. It tells from the first bytes alone, so
// that other programs need not be kept in memory to find out.
bool has_room_for_payload(std::string_view head, std::optional<std::uint64_t> size);

// A 64-bit ELF file as it would be if this section, which comes after all that is loaded, were empty. None
// unless the section table follows it and ends the file.
std::optional<std::string> elf_without(Source file, Source section);

// Writes `size` bytes of `value`, the lowest first. Damage if they do not fit.
void put_number(std::string& bytes, std::uint64_t offset, std::uint64_t value, std::size_t size);

// Of a PE file's header: where its checksum and the place of its signature are recorded.
struct PeFields {
  std::uint64_t checksum = 0;
  std::uint64_t certificates = 0;
};
PeFields pe_fields(std::string_view head);

}  // namespace rea::artifact
