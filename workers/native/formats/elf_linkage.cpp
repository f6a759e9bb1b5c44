// Linkage comes from the dynamic segment, as the loader takes it, so a file whose section table is
// missing or misleading still shows its real imports.

#include <algorithm>

#include "workers/native/formats/elf_file.h"
#include "workers/native/formats/llvm_errors.h"

namespace rea::native {
namespace {

// The whole records in `bytes`; none if they are misaligned.
template <class Record>
llvm::ArrayRef<Record> records(std::string_view bytes) {
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(Record) != 0) return {};
  return {reinterpret_cast<const Record*>(bytes.data()), bytes.size() / sizeof(Record)};
}

template <class Layout>
class LinkageReader {
 public:
  LinkageReader(Image& image, ElfFile<Layout>& file) : image_(image), file_(file) {}

  void read() {
    read_dynamic_entries();
    read_versions();
    read_dynamic_symbols();
    read_static_symbols();
    if (!file_.is_object()) read_relocations();
  }

 private:
  using ElfSymbol = typename Layout::Sym;

  struct Version {
    std::string_view name;
    std::string_view library;
  };

  void read_dynamic_entries() {
    const auto* header = file_.find_header(elf::PT_DYNAMIC);
    if (header == nullptr) return;
    const auto entries =
        records<typename Layout::Dyn>(file_.mapped(header->p_vaddr).substr(0, header->p_filesz))
            .take_until([](const auto& entry) { return entry.getTag() == elf::DT_NULL; });
    if (entries.empty()) image_.add_limitation("The dynamic segment is missing, so imports are unknown.");
    for (const auto& entry : entries) file_.tags[entry.getTag()] = entry.getVal();
    strings_ = file_.table(elf::DT_STRTAB, elf::DT_STRSZ);
    image_.offset_table = file_.tag(elf::DT_PLTGOT);
    for (const auto& entry : entries) {
      const auto text = [&] { return std::string(c_string(strings_, entry.getVal())); };
      if (entry.getTag() == elf::DT_NEEDED) image_.outline.linkage.libraries.push_back(text());
      if (entry.getTag() == elf::DT_SONAME) image_.outline.install_name = text();
      if (entry.getTag() == elf::DT_RPATH || entry.getTag() == elf::DT_RUNPATH)
        image_.outline.search_paths.push_back(text());
    }
  }

  // Calls `visit` on each record of a chain whose records hold the distance to the next.
  template <class Visit>
  void walk_chain(std::string_view bytes, unsigned next_field, Visit visit) {
    for (; !bytes.empty() && version_records_left_ > 0;
         bytes = clamp(bytes, file_.number(bytes, next_field, 4))) {
      --version_records_left_;
      visit(bytes);
      if (file_.number(bytes, next_field, 4) == 0) return;
    }
  }

  void read_versions() {
    walk_chain(file_.table(elf::DT_VERNEED), 12, [&](std::string_view need) {
      walk_chain(clamp(need, file_.number(need, 8, 4)), 12, [&](std::string_view version) {
        versions_[file_.number(version, 6, 2)] = {c_string(strings_, file_.number(version, 8, 4)),
                                                  c_string(strings_, file_.number(need, 4, 4))};
      });
    });
    walk_chain(file_.table(elf::DT_VERDEF), 16, [&](std::string_view definition) {
      if ((file_.number(definition, 2, 2) & elf::VER_FLG_BASE) != 0) return;
      const std::uint64_t name = file_.number(definition, file_.number(definition, 12, 4), 4);
      versions_[file_.number(definition, 4, 2)] = {c_string(strings_, name)};
    });
  }

  // Nothing states the count. The section table, the hash tables and the relocations each give a
  // lower bound, and a symbol that none of them reaches has no effect.
  [[nodiscard]] std::uint64_t dynamic_symbol_count() const {
    std::uint64_t count = file_.number(file_.table(elf::DT_HASH), 4, 4);
    for (const auto& header : file_.section_headers) {
      if (header.sh_type == elf::SHT_DYNSYM)
        count = std::max<std::uint64_t>(count, header.sh_size / sizeof(ElfSymbol));
    }
    for_each_relocation([&](Address, unsigned, std::uint64_t symbol, std::optional<std::int64_t>) {
      if (symbol != 0) count = std::max(count, symbol + 1);
    });

    const std::string_view hash = file_.table(elf::DT_GNU_HASH);
    const std::uint64_t bucket_count = file_.number(hash, 0, 4);
    const std::uint64_t first_hashed = file_.number(hash, 4, 4);
    const std::string_view buckets = clamp(hash, 16 + file_.number(hash, 8, 4) * image_.word_size);
    std::uint64_t last = 0;
    for (std::uint64_t index = 0; index < std::min<std::uint64_t>(bucket_count, buckets.size() / 4); ++index)
      last = std::max(last, file_.number(buckets, index * 4, 4));
    if (last < first_hashed || last == 0) return std::max(count, first_hashed);
    const auto link = [&] {
      return read_number(buckets, (bucket_count + last - first_hashed) * 4, 4, image_.is_big_endian);
    };
    while (link().value_or(1) % 2 == 0) ++last;
    return std::max(count, last + 1);
  }

  void read_dynamic_symbols() {
    dynamic_symbols_ = records<ElfSymbol>(file_.table(elf::DT_SYMTAB)).take_front(dynamic_symbol_count());
    import_of_symbol_.assign(dynamic_symbols_.size(), Pointer::no_import);
    const std::string_view version_indexes = file_.table(elf::DT_VERSYM);
    for (std::size_t index = 1; index < dynamic_symbols_.size(); ++index) {
      const ElfSymbol& symbol = dynamic_symbols_[index];
      const Version version = versions_[file_.number(version_indexes, index * 2, 2) & elf::VERSYM_VERSION];
      const std::string_view name = c_string(strings_, symbol.st_name);
      import_of_symbol_[index] = add_linked_symbol(symbol, name, version);
      add_symbol(symbol, name, symbol.isExternal());
    }
  }

  // Returns the index of the import, if it is one.
  std::uint32_t add_linked_symbol(const ElfSymbol& symbol, std::string_view name, const Version& version) {
    analysis::Linkage& linkage = image_.outline.linkage;
    if (name.empty() || !symbol.isExternal()) return Pointer::no_import;
    if (symbol.isUndefined()) {
      linkage.imports.push_back({.name = std::string(name),
                                 .library = std::string(version.library),
                                 .version = std::string(version.name),
                                 .is_weak = symbol.getBinding() == elf::STB_WEAK});
      return static_cast<std::uint32_t>(linkage.imports.size() - 1);
    }
    if (name == version.name) return Pointer::no_import;  // stands for the version itself
    analysis::Export& exported = linkage.exports.emplace_back();
    exported = {
        .name = std::string(name), .version = std::string(version.name), .is_code = is_function(symbol)};
    if (has_address(symbol)) exported.address = address_of(symbol);
    return Pointer::no_import;
  }

  static bool is_function(const ElfSymbol& symbol) {
    return symbol.getType() == elf::STT_FUNC || symbol.getType() == elf::STT_GNU_IFUNC;
  }

  static bool has_address(const ElfSymbol& symbol) {
    return !symbol.isUndefined() && !symbol.isAbsolute() && !symbol.isCommon() &&
           (is_function(symbol) || symbol.getType() == elf::STT_OBJECT ||
            symbol.getType() == elf::STT_NOTYPE);
  }

  [[nodiscard]] Address address_of(const ElfSymbol& symbol) const {
    const bool is_offset = file_.is_object() && symbol.st_shndx < file_.section_addresses.size();
    const Address address = symbol.st_value + (is_offset ? file_.section_addresses[symbol.st_shndx] : 0);
    return is_function(symbol) ? image_.code_address(address) : address;
  }

  void add_symbol(const ElfSymbol& symbol, std::string_view name, bool is_exported) {
    // Arm's mapping symbols, such as $x and $d, name nothing.
    if (!has_address(symbol) || name.empty() || name.starts_with('$')) return;
    const Address address = address_of(symbol);
    image_.symbols.push_back({address, symbol.st_size, name, is_exported});
    if (!is_function(symbol)) return;
    const Address thumb_bit = image_.machine == Machine::arm ? symbol.st_value & 1 : 0;
    image_.function_hints.push_back({address | thumb_bit, symbol.st_size > 0 ? address + symbol.st_size : 0});
  }

  void read_static_symbols() {
    const auto* header = llvm::find_if(
        file_.section_headers, [](const auto& section) { return section.sh_type == elf::SHT_SYMTAB; });
    if (header == file_.section_headers.end()) return;
    const std::string_view names =
        value_or_note(image_, file_.parsed.getStringTableForSymtab(*header), "symbol names");
    for (const ElfSymbol& symbol : value_or_note(image_, file_.parsed.symbols(header), "symbol table")) {
      const std::string_view name = c_string(names, symbol.st_name);
      if (file_.is_object()) add_linked_symbol(symbol, name, {});
      add_symbol(symbol, name, false);
    }
  }

  // Calls visit(place, type, symbol index, addend). Without an addend, the place holds it.
  template <class Visit>
  void for_each_relocation(Visit visit) const {
    const auto with_addends = [&](llvm::ArrayRef<typename Layout::Rela> list) {
      for (const auto& entry : list)
        visit(entry.r_offset, entry.getType(false), entry.getSymbol(false), std::int64_t{entry.r_addend});
    };
    const auto without_addends = [&](llvm::ArrayRef<typename Layout::Rel> list) {
      for (const auto& entry : list)
        visit(entry.r_offset, entry.getType(false), entry.getSymbol(false), std::nullopt);
    };
    if (file_.header().e_machine == elf::EM_MIPS) return;  // packs its fields differently
    const std::string_view for_stubs = file_.table(elf::DT_JMPREL, elf::DT_PLTRELSZ);
    const bool stubs_have_addends = file_.tag(elf::DT_PLTREL) == elf::DT_RELA;
    with_addends(records<typename Layout::Rela>(file_.table(elf::DT_RELA, elf::DT_RELASZ)));
    without_addends(records<typename Layout::Rel>(file_.table(elf::DT_REL, elf::DT_RELSZ)));
    if (stubs_have_addends) with_addends(records<typename Layout::Rela>(for_stubs));
    if (!stubs_have_addends) without_addends(records<typename Layout::Rel>(for_stubs));
    without_addends(
        file_.parsed.decode_relrs(records<typename Layout::Relr>(file_.table(elf::DT_RELR, elf::DT_RELRSZ))));
    for (const auto& header : file_.section_headers) {
      // A static program has no dynamic segment, but relocates its own indirect functions.
      if (file_.tags.empty() && header.sh_type == elf::SHT_RELA && (header.sh_flags & elf::SHF_ALLOC) != 0)
        with_addends(value_or_note(image_, file_.parsed.relas(header), "relocations"));
      if (header.sh_type != elf::SHT_ANDROID_RELA && header.sh_type != elf::SHT_ANDROID_REL) continue;
      for (const auto& entry :
           value_or_note(image_, file_.parsed.android_relas(header), "packed relocations")) {
        const bool has_addend = header.sh_type == elf::SHT_ANDROID_RELA;
        visit(entry.r_offset, entry.getType(false), entry.getSymbol(false),
              has_addend ? std::optional<std::int64_t>(entry.r_addend) : std::nullopt);
      }
    }
  }

  [[nodiscard]] bool is_relative(unsigned type) const {
    switch (image_.machine) {
      case Machine::x86: return type == elf::R_386_RELATIVE || type == elf::R_386_IRELATIVE;
      case Machine::x86_64: return type == elf::R_X86_64_RELATIVE || type == elf::R_X86_64_IRELATIVE;
      case Machine::arm: return type == elf::R_ARM_RELATIVE || type == elf::R_ARM_IRELATIVE;
      case Machine::arm64: return type == elf::R_AARCH64_RELATIVE || type == elf::R_AARCH64_IRELATIVE;
      default: return type == file_.parsed.getRelativeRelocationType();
    }
  }

  void read_relocations() {
    for_each_relocation(
        [&](Address place, unsigned type, std::uint64_t index, std::optional<std::int64_t> addend) {
          if (index == 0) {
            if (!is_relative(type)) return;
            const Address target = addend ? static_cast<Address>(*addend)
                                          : file_.number(file_.mapped(place), 0, image_.word_size);
            image_.pointers.push_back({place, target});
          } else if (index < dynamic_symbols_.size()) {
            const ElfSymbol& symbol = dynamic_symbols_[index];
            if (import_of_symbol_[index] != Pointer::no_import) {
              image_.pointers.push_back({.at = place, .import = import_of_symbol_[index]});
            } else if (has_address(symbol) && symbol.st_value != place) {  // else a copy relocation
              image_.pointers.push_back({place, Address{symbol.st_value} + addend.value_or(0)});
            }
          }
        });
  }

  Image& image_;
  ElfFile<Layout>& file_;
  std::string_view strings_;
  std::map<std::uint64_t, Version> versions_;
  unsigned version_records_left_ = 1 << 16;
  llvm::ArrayRef<ElfSymbol> dynamic_symbols_;
  std::vector<std::uint32_t> import_of_symbol_;
};

}  // namespace

template <class Layout>
void read_elf_linkage(Image& image, ElfFile<Layout>& file) {
  LinkageReader<Layout>(image, file).read();
}

template void read_elf_linkage(Image&, ElfFile<llvm::object::ELF32LE>&);
template void read_elf_linkage(Image&, ElfFile<llvm::object::ELF32BE>&);
template void read_elf_linkage(Image&, ElfFile<llvm::object::ELF64LE>&);
template void read_elf_linkage(Image&, ElfFile<llvm::object::ELF64BE>&);

}  // namespace rea::native
