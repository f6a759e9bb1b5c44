#include "workers/content/elf_shift.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace rea::content {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t most_sections = 256;
constexpr std::size_t largest_note = 16 + 64;

// Throws std::out_of_range beyond the end.
std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (bytes.substr(offset, size).size() != size) throw std::out_of_range("beyond the file");
  return bytes.substr(offset, size);
}

template <class Record>
Record read(std::string_view bytes, std::uint64_t offset) {
  Record record;
  std::memcpy(&record, slice(bytes, offset, sizeof record).data(), sizeof record);
  return record;
}

struct Elf {
  explicit Elf(std::string_view file) : bytes(file), header(read<Elf64_Ehdr>(file, 0)) {
    for (std::size_t index = 0; index < std::min<std::size_t>(header.e_shnum, most_sections); ++index) {
      sections.push_back(read<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr)));
    }
  }

  [[nodiscard]] std::string_view body(const Elf64_Shdr& section) const {
    return section.sh_type == SHT_NOBITS ? std::string_view()
                                         : slice(bytes, section.sh_offset, section.sh_size);
  }

  [[nodiscard]] bool is_build_id(const Elf64_Shdr& section) const {
    return section.sh_type == SHT_NOTE && section.sh_size <= largest_note &&
           read<Elf64_Nhdr>(body(section), 0).n_type == NT_GNU_BUILD_ID &&
           body(section).substr(12, 4) == "GNU\0"sv;
  }

  std::string_view bytes;
  Elf64_Ehdr header;
  std::vector<Elf64_Shdr> sections;
};

bool is_loader_table(const Elf64_Shdr& section) {
  return section.sh_type != SHT_PROGBITS && (section.sh_flags & (SHF_EXECINSTR | SHF_WRITE)) == 0;
}

// Rebuilds the new file out of the old one's bytes and the new build id.
class Shift {
 public:
  Shift(const Elf& before, const Elf& after)
      : old_(before), new_(after), rebuilt_(after.bytes.size(), '\0') {}

  bool accounts_for_all() {
    std::string leftover(old_.bytes);
    std::size_t build_ids = 0;
    for (std::size_t index = 0; index < old_.sections.size(); ++index) {
      const Elf64_Shdr& a = old_.sections[index];
      const Elf64_Shdr& b = new_.sections.at(index);
      const bool is_id = old_.is_build_id(a) && new_.is_build_id(b);
      if (is_id) id_growth_ = b.sh_size - a.sh_size;
      build_ids += is_id ? 1 : 0;
      if (!is_id && a.sh_size != b.sh_size) return false;
      if (!is_loader_table(a) && (a.sh_addr != b.sh_addr || a.sh_offset != b.sh_offset)) return false;
      moves_.insert({{a.sh_addr, b.sh_addr},
                     {a.sh_offset, b.sh_offset},
                     {a.sh_offset + a.sh_size, b.sh_offset + b.sh_size}});
      const std::string_view body = is_id ? new_.body(b) : old_.body(a);
      if (new_.body(b).empty()) continue;
      rebuilt_.replace(b.sh_offset, body.size(), body);
      leftover.replace(a.sh_offset, old_.body(a).size(), old_.body(a).size(), '\0');
    }
    const std::size_t headers = sizeof(Elf64_Ehdr) + old_.header.e_phnum * sizeof(Elf64_Phdr);
    const std::size_t table = old_.sections.size() * sizeof(Elf64_Shdr);
    for (const auto& [offset, size] :
         {std::pair<std::uint64_t, std::size_t>(0, headers), {old_.header.e_shoff, table}}) {
      rebuilt_.replace(offset, size, slice(old_.bytes, offset, size));
      leftover.replace(offset, size, size, '\0');
    }

    follow_moves(sizeof(Elf64_Ehdr), headers - sizeof(Elf64_Ehdr), true);
    follow_moves(old_.header.e_shoff, table, true);
    for (const Elf64_Shdr& section : new_.sections) {
      if (section.sh_type == SHT_DYNAMIC || section.sh_type == SHT_SYMTAB)
        follow_moves(section.sh_offset, section.sh_size, false);
    }
    return build_ids == 1 && id_growth_ != 0 && rebuilt_ == new_.bytes &&
           leftover.find_first_not_of('\0') == leftover.npos;
  }

 private:
  // Among headers there are also the sizes of the note and of the segment that holds it.
  void follow_moves(std::uint64_t offset, std::uint64_t size, bool has_sizes) {
    for (std::uint64_t at = offset; at + 8 <= offset + size; at += 8) {
      const auto before = read<std::uint64_t>(rebuilt_, at);
      const auto after = read<std::uint64_t>(new_.bytes, at);
      if (moves_.contains({before, after}) ||
          (has_sizes && before <= 4 * largest_note && after - before == id_growth_)) {
        rebuilt_.replace(at, 8, new_.bytes.substr(at, 8));
      }
    }
  }

  const Elf& old_;
  const Elf& new_;
  std::string rebuilt_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> moves_;
  std::uint64_t id_growth_ = 0;
};

}  // namespace

bool differ_only_in_build_id_length(std::string_view before, std::string_view after) {
  if (before.size() != after.size() || !before.starts_with("\177ELF\2\1")) return false;
  try {
    return Shift(Elf(before), Elf(after)).accounts_for_all();
  } catch (const std::out_of_range&) {
    return false;
  }
}

}  // namespace rea::content
