#include "workers/content/kernel_modules.h"

#include <endian.h>

#include <algorithm>
#include <ranges>
#include <string>

#include "ipc/shared/words.h"
#include "workers/content/elf_sections.h"
#include "workers/content/pattern.h"

namespace rea::content {
namespace {

// Names are compared this far. A longer one is an error, or many symbols could share one without end.
std::string_view name_at(std::string_view table, std::uint64_t offset) {
  constexpr std::size_t longest = 1024;
  const std::string_view rest = table.substr(offset, longest);
  return elf::slice(rest, 0, rest.find('\0'));
}

// The kernel finds a signature by its length, which precedes the last line.
std::string_view without_signature(std::string_view bytes) {
  constexpr std::string_view last_line = "~Module signature appended~\n";
  constexpr std::size_t description_size = 12;
  constexpr std::size_t longest_signature = 4096;
  if (!bytes.ends_with(last_line)) return bytes;
  const std::size_t end = bytes.size() - last_line.size();
  const std::size_t length = be32toh(elf::read<std::uint32_t>(bytes, end - 4));
  return length <= longest_signature ? elf::slice(bytes, 0, end - description_size - length) : bytes;
}

struct KernelModule : elf::File {
  explicit KernelModule(std::string_view file)
      : File(without_signature(file)), is_signed(bytes.size() < file.size()) {}

  [[nodiscard]] std::string_view name_of(const Elf64_Shdr& section) const {
    return name_at(body(sections.at(header.e_shstrndx)), section.sh_name);
  }

  // Whether each byte but padding belongs to exactly one section or header.
  [[nodiscard]] bool is_accounted_for() const {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> parts{
        {0, sizeof header}, {header.e_shoff, sections.size() * sizeof(Elf64_Shdr)}, {bytes.size(), 0}};
    for (const Elf64_Shdr& section : sections) {
      if (!body(section).empty()) parts.emplace_back(section.sh_offset, section.sh_size);
    }
    std::ranges::sort(parts);
    std::uint64_t end = 0;
    for (const auto& [offset, size] : parts) {
      if (offset < end || bytes.substr(end, offset - end).find_first_not_of('\0') != bytes.npos) return false;
      end = offset + size;
    }
    return true;
  }

  bool is_signed;
};

// .modinfo also holds aliases, dependencies, parameters and firmware names, which must stay.
std::string without_release(std::string_view information) {
  static const Pattern release(R"((^|\x00)(vermagic=|srcversion=)[\w.+~-]{1,64})");
  std::string text(information);
  release.replace_all(text, R"(\1\2)");
  return text.substr(0, text.find_last_not_of('\0') + 1);
}

// The notes that say whether link-time optimisation was used, and what the build was salted with.
bool is_build_note(std::string_view notes) {
  static const Pattern form(R"((?:\x06\x00{3}\C\x00{3}[\x00\x01]\x01\x00\x00Linux\x00{3})"
                            R"((?:[\w.+~-]{1,64}|\x01)?\x00{1,4}){1,2})");
  return form.matches(notes);
}

// Whether two tables differ only in bytes `first` to `last` of each entry.
bool differ_in_field(std::string_view before, std::string_view after, std::size_t entry_size,
                     std::size_t first, std::size_t last) {
  return std::ranges::all_of(std::views::iota(std::size_t{0}, after.size()), [&](std::size_t at) {
    return before[at] == after[at] || (at % entry_size >= first && at % entry_size <= last);
  });
}

// The preprocessor and the compiler number private names, as in __UNIQUE_ID_license471 and __func__.12.
bool differ_in_numbers(std::string_view before, std::string_view after) {
  const auto is_kept = [](char letter) { return letter < '0' || letter > '9'; };
  return std::ranges::equal(before | std::views::filter(is_kept), after | std::views::filter(is_kept));
}

class ModulePair {
 public:
  ModulePair(std::string_view before, std::string_view after)
      : old_(before), new_(after), is_restamped_(new_.sections.size()) {}

  bool is_rebuilt() {
    Elf64_Ehdr header = old_.header;
    header.e_shoff = new_.header.e_shoff;
    if (std::memcmp(&header, &new_.header, sizeof header) != 0 || header.e_phnum != 0 ||
        header.e_shentsize != sizeof(Elf64_Shdr) || old_.is_signed != new_.is_signed ||
        count_of([&](const Elf64_Shdr& section) { return new_.name_of(section) == ".modinfo"; }) != 1 ||
        count_of([](const Elf64_Shdr& section) { return section.sh_type == SHT_SYMTAB; }) != 1 ||
        !old_.is_accounted_for() || !new_.is_accounted_for())
      return false;
    symbols_ = std::ranges::find(new_.sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type) -
               new_.sections.begin();
    for (std::size_t index = 0; index < new_.sections.size(); ++index) {
      if (!has_like_section(index)) return false;
    }
    return has_like_symbols() && count_of([&](const Elf64_Shdr& each) { return uses_stamp(each); }) == 0;
  }

 private:
  template <class Test>
  [[nodiscard]] std::ptrdiff_t count_of(Test test) const {
    return std::ranges::count_if(new_.sections, test);
  }

  bool has_like_section(std::size_t index) {
    Elf64_Shdr before = old_.sections[index];
    const Elf64_Shdr& after = new_.sections[index];
    const bool is_symbols = index == symbols_ || index == new_.sections[symbols_].sh_link;
    if (old_.name_of(before) != new_.name_of(after)) return false;
    if (is_symbols && (after.sh_flags & SHF_ALLOC) != 0) return false;
    if (!is_symbols && (before.sh_size != after.sh_size || old_.body(before) != new_.body(after))) {
      if (!is_stamp(before, after)) return false;
      is_restamped_[index] = true;
    }
    before.sh_name = after.sh_name;
    before.sh_offset = after.sh_offset;
    before.sh_size = after.sh_size;
    return std::memcmp(&before, &after, sizeof before) == 0;
  }

  [[nodiscard]] bool is_stamp(const Elf64_Shdr& old_section, const Elf64_Shdr& section) const {
    const std::string_view name = new_.name_of(section);
    const std::string_view before = old_.body(old_section);
    const std::string_view after = new_.body(section);
    if ((section.sh_flags & SHF_EXECINSTR) != 0 ||
        (section.sh_type != SHT_PROGBITS && section.sh_type != SHT_NOTE))
      return false;
    if (name == ".modinfo") return without_release(before) == without_release(after);
    if (name == ".note.Linux") return is_build_note(before) && is_build_note(after);
    if (is_one_of(name, {".BTF", ".BTF.base", ".gnu_debuglink"})) return (section.sh_flags & SHF_ALLOC) == 0;
    if (before.size() != after.size()) return false;
    if (name == "__versions") return differ_in_field(before, after, 64, 0, 3);   // a checksum, then a name
    if (name == "__bug_table") return differ_in_field(before, after, 12, 8, 9);  // the line of each BUG()
    return is_one_of(name, {"__kcrctab", "__kcrctab_gpl", "__version_ext_crcs"}) ||
           (old_.is_build_id(old_section) && new_.is_build_id(section));
  }

  [[nodiscard]] bool is_in_stamp(const Elf64_Sym& symbol) const {
    return symbol.st_shndx < is_restamped_.size() && is_restamped_[symbol.st_shndx];
  }

  [[nodiscard]] bool has_like_symbols() const {
    const std::size_t names = new_.sections[symbols_].sh_link;
    const std::string_view old_table = old_.body(old_.sections[symbols_]);
    const std::string_view new_table = new_.body(new_.sections[symbols_]);
    if (old_table.size() != new_table.size()) return false;
    for (std::size_t at = 0; at < new_table.size(); at += sizeof(Elf64_Sym)) {
      auto before = elf::read<Elf64_Sym>(old_table, at);
      const auto after = elf::read<Elf64_Sym>(new_table, at);
      const std::string_view old_name = name_at(old_.body(old_.sections.at(names)), before.st_name);
      const std::string_view new_name = name_at(new_.body(new_.sections.at(names)), after.st_name);
      const bool is_private = ELF64_ST_BIND(after.st_info) == STB_LOCAL && after.st_shndx != SHN_UNDEF &&
                              after.st_shndx < SHN_LORESERVE;
      if (old_name != new_name && !(is_private && differ_in_numbers(old_name, new_name))) return false;
      before.st_name = after.st_name;
      if (is_private && is_in_stamp(after)) {
        before.st_value = after.st_value;
        before.st_size = after.st_size;
      }
      if (std::memcmp(&before, &after, sizeof before) != 0) return false;
    }
    return true;
  }

  // Whatever the module itself refers to is its data, by any name.
  [[nodiscard]] bool uses_stamp(const Elf64_Shdr& relocations) const {
    if (relocations.sh_type != SHT_RELA) return relocations.sh_type == SHT_REL;
    const std::string_view symbols = new_.body(new_.sections[symbols_]);
    const std::string_view table = new_.body(relocations);
    for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Rela)) {
      const std::uint64_t symbol = ELF64_R_SYM(elf::read<Elf64_Rela>(table, at).r_info);
      if (is_in_stamp(elf::read<Elf64_Sym>(symbols, symbol * sizeof(Elf64_Sym)))) return true;
    }
    return false;
  }

  KernelModule old_;
  KernelModule new_;
  std::vector<bool> is_restamped_;  // by section
  std::size_t symbols_ = 0;         // the section of the symbol table
};

}  // namespace

bool is_module_rebuilt(std::string_view before, std::string_view after) {
  try {
    return after.starts_with(elf::magic) && elf::read<Elf64_Ehdr>(after, 0).e_type == ET_REL &&
           ModulePair(before, after).is_rebuilt();
  } catch (const std::out_of_range&) {
    return false;
  }
}

}  // namespace rea::content
