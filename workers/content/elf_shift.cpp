#include "workers/content/elf_shift.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "workers/content/elf_sections.h"

namespace rea::content {
namespace {

using elf::read;
using elf::slice;

constexpr std::size_t most_sections = 256;

// Newer releases of GNU ld put it after the build id.
bool is_interpreter_path(const elf::File& file, const Elf64_Shdr& section) {
  for (std::size_t index = 0; index < file.header.e_phnum; ++index) {
    const auto segment = read<Elf64_Phdr>(file.bytes, file.header.e_phoff + index * sizeof(Elf64_Phdr));
    if (segment.p_type != PT_INTERP) continue;
    return segment.p_offset == section.sh_offset && segment.p_vaddr == section.sh_addr &&
           segment.p_filesz == section.sh_size && file.body(section).find('\0') + 1 == section.sh_size;
  }
  return false;
}

// Read by the loader alone, which finds it through the headers and the dynamic section.
bool is_loader_table(const elf::File& file, const Elf64_Shdr& section) {
  return (section.sh_flags & (SHF_EXECINSTR | SHF_WRITE | SHF_ALLOC)) == SHF_ALLOC &&
         (section.sh_type != SHT_PROGBITS || is_interpreter_path(file, section));
}

bool holds_address(Elf64_Sxword tag) {
  return std::set<Elf64_Sxword>{DT_HASH, DT_GNU_HASH, DT_STRTAB, DT_SYMTAB, DT_RELA,   DT_REL,
                                DT_RELR, DT_JMPREL,   DT_VERSYM, DT_VERDEF, DT_VERNEED}
      .contains(tag);
}

// Makes the new file out of the old one's bytes and the new build id, as a linker would have.
class Shift {
 public:
  Shift(const elf::File& before, const elf::File& after)
      : old_(before), new_(after), rebuilt_(after.bytes.size(), '\0'), leftover_(before.bytes) {}

  bool accounts_for_all() {
    if (old_.sections.size() > most_sections || !place_sections()) return false;
    place(0, slice(old_.bytes, 0, sizeof(Elf64_Ehdr) + old_.header.e_phnum * sizeof(Elf64_Phdr)));
    place(old_.header.e_shoff,
          slice(old_.bytes, old_.header.e_shoff, old_.sections.size() * sizeof(Elf64_Shdr)));
    for (std::size_t index = 0; index < old_.header.e_phnum; ++index)
      update<Elf64_Phdr>(sizeof(Elf64_Ehdr) + index * sizeof(Elf64_Phdr),
                         [&](auto& segment) { follow(segment); });
    for (std::size_t index = 0; index < old_.sections.size(); ++index) {
      const Elf64_Shdr& section = new_.sections[index];
      update<Elf64_Shdr>(old_.header.e_shoff + index * sizeof section, [&](Elf64_Shdr& header) {
        header.sh_addr = section.sh_addr;
        header.sh_offset = section.sh_offset;
        header.sh_size = section.sh_size;
      });
      follow_within(section);
    }
    return !has_overlap_ && rebuilt_ == new_.bytes && leftover_.find_first_not_of('\0') == leftover_.npos;
  }

 private:
  bool place_sections() {
    std::size_t resized = 0;
    for (std::size_t index = 0; index < old_.sections.size(); ++index) {
      const Elf64_Shdr& a = old_.sections[index];
      const Elf64_Shdr& b = new_.sections.at(index);
      const bool is_id = old_.is_build_id(a) && new_.is_build_id(b);
      const bool is_table = is_loader_table(old_, a);
      const std::uint64_t shift = b.sh_offset - a.sh_offset;
      resized += a.sh_size != b.sh_size ? 1 : 0;
      if ((a.sh_size != b.sh_size && !is_id) || b.sh_addr - a.sh_addr != shift) return false;
      if (shift != 0 && (!is_table || std::min(shift, -shift) > elf::File::largest_build_id_note))
        return false;
      if (is_table) {
        shifts_[a.sh_addr] = shift;
        end_shifts_[a.sh_addr + a.sh_size] = shift + b.sh_size - a.sh_size;
      }
      if (!new_.body(b).empty()) place(b.sh_offset, old_.body(a), is_id ? new_.body(b) : old_.body(a));
    }
    return resized == 1 && old_.header.e_phoff == sizeof(Elf64_Ehdr);
  }

  void place(std::uint64_t offset, std::string_view old_bytes) { place(offset, old_bytes, old_bytes); }

  void place(std::uint64_t offset, std::string_view old_bytes, std::string_view new_bytes) {
    const std::uint64_t end = offset + slice(rebuilt_, offset, new_bytes.size()).size();
    has_overlap_ |= std::ranges::any_of(
        placed_, [&](const auto& other) { return other.first < end && offset < other.second; });
    placed_.emplace_back(offset, end);
    rebuilt_.replace(offset, new_bytes.size(), new_bytes);
    leftover_.replace(old_bytes.data() - old_.bytes.data(), old_bytes.size(), old_bytes.size(), '\0');
  }

  template <class Record, class Change>
  void update(std::uint64_t offset, Change change) {
    auto record = read<Record>(rebuilt_, offset);
    change(record);
    std::memcpy(rebuilt_.data() + offset, &record, sizeof record);
  }

  static std::uint64_t shift_in(const std::map<std::uint64_t, std::uint64_t>& shifts, std::uint64_t address) {
    const auto found = shifts.find(address);
    return found != shifts.end() ? found->second : 0;
  }

  void follow(Elf64_Phdr& segment) const {
    const std::uint64_t shift = shift_in(shifts_, segment.p_vaddr);
    const std::uint64_t growth = shift_in(end_shifts_, segment.p_vaddr + segment.p_filesz) - shift;
    for (auto* start : {&segment.p_offset, &segment.p_vaddr, &segment.p_paddr}) *start += shift;
    for (auto* size : {&segment.p_filesz, &segment.p_memsz}) *size += growth;
  }

  // An address that stayed behind would lead the loader to other bytes, so each must follow its table.
  void follow_within(const Elf64_Shdr& section) {
    const std::uint64_t end = section.sh_offset + section.sh_size;
    for (std::uint64_t at = section.sh_offset; section.sh_type == SHT_DYNAMIC && at < end;
         at += sizeof(Elf64_Dyn)) {
      update<Elf64_Dyn>(at, [&](Elf64_Dyn& entry) {
        if (holds_address(entry.d_tag)) entry.d_un.d_ptr += shift_in(shifts_, entry.d_un.d_ptr);
      });
    }
    for (std::uint64_t at = section.sh_offset; section.sh_type == SHT_SYMTAB && at < end;
         at += sizeof(Elf64_Sym))
      update<Elf64_Sym>(at,
                        [&](Elf64_Sym& symbol) { symbol.st_value += shift_in(shifts_, symbol.st_value); });
  }

  const elf::File& old_;
  const elf::File& new_;
  std::string rebuilt_;
  std::string leftover_;  // of the old file, with zeros for what has been placed
  std::vector<std::pair<std::uint64_t, std::uint64_t>> placed_;
  bool has_overlap_ = false;
  std::map<std::uint64_t, std::uint64_t> shifts_;  // by the old address of a table
  std::map<std::uint64_t, std::uint64_t> end_shifts_;
};

}  // namespace

bool differ_only_in_build_id_length(std::string_view before, std::string_view after) {
  if (before.size() != after.size() || !before.starts_with(elf::magic)) return false;
  try {
    return Shift(elf::File(before), elf::File(after)).accounts_for_all();
  } catch (const std::out_of_range&) {
    return false;
  }
}

}  // namespace rea::content
