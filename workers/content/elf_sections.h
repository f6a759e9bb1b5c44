#pragma once

#include <elf.h>

#include <cstring>
#include <stdexcept>
#include <string_view>
#include <vector>

// Just enough of 64-bit, little-endian ELF to account for a file's bytes. All of it throws std::out_of_range
// beyond the file's end.
namespace rea::content::elf {

inline constexpr std::string_view magic = "\177ELF\2\1";

inline std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (bytes.substr(offset, size).size() != size) throw std::out_of_range("beyond the file");
  return bytes.substr(offset, size);
}

template <class Record>
Record read(std::string_view bytes, std::uint64_t offset) {
  Record record;
  std::memcpy(&record, slice(bytes, offset, sizeof record).data(), sizeof record);
  return record;
}

struct File {
  static constexpr std::size_t largest_build_id_note = 16 + 32;

  explicit File(std::string_view file) : bytes(file), header(read<Elf64_Ehdr>(file, 0)) {
    for (std::size_t index = 0; index < header.e_shnum; ++index)
      sections.push_back(read<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr)));
  }

  [[nodiscard]] std::string_view body(const Elf64_Shdr& section) const {
    return section.sh_type == SHT_NOBITS ? std::string_view()
                                         : slice(bytes, section.sh_offset, section.sh_size);
  }

  [[nodiscard]] bool is_build_id(const Elf64_Shdr& section) const {
    if (section.sh_type != SHT_NOTE || section.sh_size > largest_build_id_note) return false;
    const auto note = read<Elf64_Nhdr>(body(section), 0);
    return note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
           body(section).substr(12, 4) == std::string_view("GNU\0", 4) &&
           16 + (note.n_descsz + 3ULL) / 4 * 4 == section.sh_size;
  }

  std::string_view bytes;
  Elf64_Ehdr header;
  std::vector<Elf64_Shdr> sections;
};

}  // namespace rea::content::elf
