// Links an object file or a kernel module by itself, in a private copy, so that analysis sees what a linker
// would make of it: calls go through stubs, and each imported variable has an address of its own.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "workers/native/formats/elf_file.h"
#include "workers/native/formats/llvm_errors.h"
#include "workers/native/formats/relocations.h"

namespace rea::native {
namespace {

// An imported variable lies in the middle of this much room, since its size is unknown.
constexpr std::uint64_t extern_room = 0x10000;
constexpr std::uint64_t stub_size = 16;

// A section that grows as relocations ask for it.
struct MadeUpSection {
  Address start = 0;
  std::string bytes;
  std::unordered_map<std::uint64_t, Address> places;  // by symbol
};

// Where the imported variables are taken to be.
struct Externs {
  Address start = 0;
  std::map<std::pair<std::uint64_t, std::int64_t>, Address> places;  // by symbol, and distance from it
};

template <class Layout>
class ObjectLinker {
 public:
  ObjectLinker(Image& image, const ElfFile<Layout>& file) : image_(image), file_(file) {}

  void link() {
    if (image_.machine == Machine::other) return give_up("its machine is not supported");
    if (sections_share_bytes()) return give_up("its sections overlap");
    read_symbols();
    const Address end = image_.segments.empty() ? 0 : image_.segments.back().end;
    stubs_.start = llvm::alignTo(end + 1, file_.page_size);
    slots_.start = stubs_.start + (symbols_.size() + 1) * stub_size;
    externs_.start = llvm::alignTo(slots_.start + (symbols_.size() + 1) * image_.word_size, extern_room);
    image_.linked_copy = image_.file;
    for (const auto& header : file_.section_headers) {
      if (header.sh_type == elf::SHT_RELA || header.sh_type == elf::SHT_REL) relocate(header);
      if (header.sh_type == elf::SHT_CREL) give_up("its relocations are compressed");
    }
    // So that each import can be asked about by name.
    for (std::uint64_t index = 1; index < symbols_.size(); ++index) {
      if (import_of(index) != Pointer::no_import) slot_for(index);
    }
    finish();
  }

 private:
  using ElfSymbol = typename Layout::Sym;

  void give_up(std::string_view why) {
    if (std::exchange(image_.is_unlinked, true)) return;
    image_.give_up_on_file(Unread::unlinked,
                           fmt::format("Not all references of this unlinked object are resolved: {}.", why));
  }

  // A linker would give each its own copy.
  [[nodiscard]] bool sections_share_bytes() const {
    std::vector<FileRange> ranges;
    for (const Section& section : image_.sections) {
      if (!section.bytes.empty()) ranges.push_back({section.file_offset, section.bytes.size()});
    }
    std::ranges::sort(ranges, {}, &FileRange::offset);
    return std::ranges::adjacent_find(ranges, &FileRange::overlaps) != ranges.end();
  }

  void read_symbols() {
    const auto* header = llvm::find_if(
        file_.section_headers, [](const auto& section) { return section.sh_type == elf::SHT_SYMTAB; });
    if (header == file_.section_headers.end()) return;
    symbol_table_ = header - file_.section_headers.begin();
    symbols_ = value_or_note(image_, file_.parsed.symbols(header), "symbol table");
    names_ = value_or_note(image_, file_.parsed.getStringTableForSymtab(*header), "symbol names");
    const auto& imports = image_.outline.linkage.imports;
    for (std::uint32_t index = 0; index < imports.size(); ++index)
      imports_.emplace(imports[index].name, index);
  }

  [[nodiscard]] std::string_view name_of(std::uint64_t index) const {
    return c_string(names_, symbols_[index].st_name);
  }

  [[nodiscard]] std::uint32_t import_of(std::uint64_t index) const {
    const auto found = symbols_[index].isUndefined() ? imports_.find(name_of(index)) : imports_.end();
    return found != imports_.end() ? found->second : Pointer::no_import;
  }

  Address address_of(std::uint64_t index) {
    const ElfSymbol& symbol = symbols_[index];
    if (index == 0 || symbol.isAbsolute()) return symbol.st_value;
    if (symbol.isUndefined() || symbol.isCommon()) return extern_for(index);
    if (symbol.st_shndx < std::min<std::size_t>(file_.section_addresses.size(), elf::SHN_LORESERVE))
      return file_.section_addresses[symbol.st_shndx] + symbol.st_value;
    give_up("a symbol lies in no known section");
    return 0;
  }

  Address extern_for(std::uint64_t index, std::int64_t distance = 0) {
    const Address next = externs_.start + externs_.places.size() * extern_room + extern_room / 2;
    const auto [entry, is_new] = externs_.places.try_emplace({index, distance}, next);
    if (!is_new) return entry->second;
    std::string_view name = name_of(index);
    if (distance != 0)
      name = image_.built_names.emplace_back(fmt::format("{}{:+#x}", name.substr(0, 512), distance));
    image_.symbols.push_back({next, extern_room / 2, name, true});
    return next;
  }

  Address slot_for(std::uint64_t index) {
    const auto [entry, is_new] = slots_.places.try_emplace(index, slots_.start + slots_.bytes.size());
    const Address slot = entry->second;
    if (!is_new) return slot;
    slots_.bytes.append(image_.word_size, '\0');
    const std::uint32_t import = import_of(index);
    image_.pointers.push_back({slot, import == Pointer::no_import ? address_of(index) : 0, import});
    return slot;
  }

  Address stub_for(std::uint64_t index) {
    const auto [entry, is_new] = stubs_.places.try_emplace(index, stubs_.start + stubs_.bytes.size());
    if (is_new) {
      stubs_.bytes += stub_code(image_.machine, entry->second, slot_for(index));
      stubs_.bytes.resize(stubs_.places.size() * stub_size);
      image_.has_fixed_addresses |= image_.machine == Machine::x86;
    }
    return entry->second;
  }

  void relocate(const typename Layout::Shdr& table) {
    if (table.sh_info >= file_.section_headers.size()) return give_up("a table of relocations is damaged");
    const auto& header = file_.section_headers[table.sh_info];
    if ((header.sh_flags & elf::SHF_ALLOC) == 0 || table.sh_size == 0) return;
    const Section* section = image_.section_at(file_.section_addresses[table.sh_info]);
    const std::string_view records = clamp(image_.file, table.sh_offset, table.sh_size);
    if (section == nullptr || records.size() != table.sh_size || table.sh_link != symbol_table_)
      return give_up("a table of relocations is damaged");
    const unsigned word = image_.word_size;
    const bool has_addends = table.sh_type == elf::SHT_RELA;
    const std::uint64_t record_size = std::uint64_t{word} * (has_addends ? 3 : 2);
    for (std::uint64_t at = 0; at + record_size <= records.size(); at += record_size) {
      const std::uint64_t info = file_.number(records, at + word, word);
      const auto type = static_cast<unsigned>(info & (Layout::Is64Bits ? 0xffffffff : 0xff));
      const std::uint64_t offset = file_.number(records, at, word);
      const auto rule = relocation_rule(image_.machine, type);
      if (rule && rule->field == RelocatedField::none) continue;
      const std::int64_t addend = has_addends
                                      ? sign_extend(file_.number(records, at + 2ULL * word, word), 8 * word)
                                      : sign_extend(file_.number(section->bytes, offset, 4), 32);
      const bool is_done = rule && (has_addends || image_.machine == Machine::x86) &&
                           apply(*section, offset, *rule, info >> (Layout::Is64Bits ? 32 : 8), addend);
      if (!is_done && section->role != Section::Role::metadata)
        give_up(fmt::format("a relocation of type {} could not be applied", type));
    }
  }

  // Older assemblers mark a call like any other distance.
  [[nodiscard]] bool is_x86_transfer(const Section& section, std::uint64_t offset) const {
    if (!section.holds_code() || image_.machine == Machine::arm64 || offset == 0) return false;
    const std::uint64_t opcode = file_.number(section.bytes, offset - 1, 1);
    return opcode == 0xe8 || opcode == 0xe9 ||
           (opcode >> 4 == 8 && file_.number(section.bytes, offset - 2, 1) == 0x0f);
  }

  bool apply(const Section& section, std::uint64_t offset, RelocationRule rule, std::uint64_t index,
             std::int64_t addend) {
    const unsigned width = width_of(rule.field);
    if (index >= symbols_.size() || clamp(section.bytes, offset, width).size() != width) return false;
    const Address place = section.address + offset;
    const std::uint32_t import = import_of(index);
    const bool is_address = rule.origin == RelocationOrigin::zero &&
                            rule.target == RelocationTarget::symbol && rule.field <= RelocatedField::bits64 &&
                            width >= 4;
    const bool is_pointer = is_address && width == image_.word_size && section.role == Section::Role::data;
    if (is_pointer && import != Pointer::no_import && addend == 0) {
      image_.pointers.push_back({.at = place, .import = import});
      return true;
    }
    const bool is_call = rule.target == RelocationTarget::function ||
                         (rule.target == RelocationTarget::symbol && rule.origin == RelocationOrigin::place &&
                          is_x86_transfer(section, offset));
    Address target = slots_.start;
    if (rule.target == RelocationTarget::slot) {
      target = slot_for(index);
    } else if (rule.target != RelocationTarget::table) {
      target = is_call && import != Pointer::no_import ? stub_for(index) : address_of(index);
    }
    // So far from an import it would pass for another, so it is made one of its own.
    if (target >= externs_.start && addend + extern_room / 2 >= extern_room) {
      if (!symbols_[index].isUndefined() && !symbols_[index].isCommon()) return false;
      const auto distance = static_cast<std::int64_t>((addend + extern_room / 4) & -(extern_room / 2));
      target = extern_for(index, distance) - distance;
    }
    target += addend;
    if (is_pointer) image_.pointers.push_back({place, target});
    image_.has_fixed_addresses |= is_address && section.holds_code();
    if (rule.target == RelocationTarget::table && image_.machine == Machine::x86)
      image_.offset_table = slots_.start;
    return write_relocation(std::span(image_.linked_copy).subspan(section.file_offset + offset, width), rule,
                            {.target = target, .place = place, .table = slots_.start});
  }

  void finish() {
    const std::size_t file_size = image_.file.size();
    (image_.linked_copy += stubs_.bytes) += slots_.bytes;
    const std::string_view copy = image_.linked_copy;
    image_.file = copy.substr(0, file_size);
    for (Section& section : image_.sections)
      section.bytes = clamp(copy, section.file_offset, section.bytes.size());
    const auto add = [&](Section section) {
      if (section.size == 0) return;
      image_.segments.push_back({{section.name, section.address, section.end(), section.permissions}});
      image_.sections.push_back(std::move(section));
    };
    const std::size_t slots_offset = file_size + stubs_.bytes.size();
    add({".plt",
         stubs_.start,
         stubs_.bytes.size(),
         file_size,
         copy.substr(file_size, stubs_.bytes.size()),
         {true, false, true},
         Section::Role::stubs});
    add({".got",
         slots_.start,
         slots_.bytes.size(),
         slots_offset,
         copy.substr(slots_offset),
         {true, true, false},
         Section::Role::slots});
    add({".extern",
         externs_.start,
         externs_.places.size() * extern_room,
         copy.size(),
         {},
         {true, true, false},
         Section::Role::externs});
    image_.order_sections();
  }

  Image& image_;
  const ElfFile<Layout>& file_;
  std::uint64_t symbol_table_ = 0;
  llvm::ArrayRef<ElfSymbol> symbols_;
  std::string_view names_;
  std::unordered_map<std::string_view, std::uint32_t> imports_;
  MadeUpSection stubs_;
  MadeUpSection slots_;
  Externs externs_;
};

}  // namespace

template <class Layout>
void link_elf_object(Image& image, const ElfFile<Layout>& file) {
  ObjectLinker<Layout>(image, file).link();
}

template void link_elf_object(Image&, const ElfFile<llvm::object::ELF32LE>&);
template void link_elf_object(Image&, const ElfFile<llvm::object::ELF64LE>&);

}  // namespace rea::native
