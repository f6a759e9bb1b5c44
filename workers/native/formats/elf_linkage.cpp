// Linkage comes from the dynamic segment, as the loader takes it, so a file whose section table is
// missing or misleading still shows its real imports.

#include <llvm/Support/LEB128.h>

#include <algorithm>
#include <cstring>

#include "workers/native/formats/elf_file.h"
#include "workers/native/formats/llvm_errors.h"

namespace rea::native {
namespace {

// Tags that LLVM has no name for.
constexpr std::int64_t dt_depaudit = 0x6ffffefb;
constexpr std::int64_t dt_audit = 0x6ffffefc;

std::uint32_t gnu_hash_of(std::string_view name) {
  std::uint32_t hash = 5381;
  for (const unsigned char letter : name) hash = hash * 33 + letter;
  return hash;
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

  // The whole records in `bytes`. The loader reads misaligned ones too, so those are copied.
  template <class Record>
  llvm::ArrayRef<Record> records(std::string_view bytes) const {
    const std::size_t count = bytes.size() / sizeof(Record);
    if (count > 0 && reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(Record) != 0) {
      std::vector<std::uint64_t>& copy = aligned_copies_.emplace_back(bytes.size() / 8 + 1);
      return {static_cast<const Record*>(std::memcpy(copy.data(), bytes.data(), bytes.size())), count};
    }
    return {reinterpret_cast<const Record*>(bytes.data()), count};
  }

  // The loader heeds neither the size of the dynamic segment nor that of the string table.
  void read_dynamic_entries() {
    const auto* header = file_.find_header(elf::PT_DYNAMIC);
    if (header == nullptr) return;
    const auto in_reach = records<typename Layout::Dyn>(file_.mapped(header->p_vaddr));
    const auto entries =
        in_reach.take_until([](const auto& entry) { return entry.getTag() == elf::DT_NULL; });
    for (const auto& entry : entries) file_.tags[entry.getTag()] = entry.getVal();
    strings_ = file_.table(elf::DT_STRTAB);
    image_.offset_table = file_.tag(elf::DT_PLTGOT);
    if (entries.empty()) {
      image_.add_limitation("The dynamic segment is missing, so imports are unknown.");
    } else if (entries.size() == in_reach.size()) {
      note_table_out_of_reach();
    }
    for (const auto& entry : entries) {
      const auto text = [&] { return std::string(name_at(entry.getVal())); };
      switch (entry.getTag()) {
        case elf::DT_NEEDED: image_.outline.linkage.libraries.push_back(text()); break;
        case elf::DT_SONAME: image_.outline.install_name = text(); break;
        case elf::DT_RPATH:
        case elf::DT_RUNPATH: image_.outline.search_paths.push_back(text()); break;
        case elf::DT_AUXILIARY:
        case elf::DT_FILTER: add_hook("filter library ", text()); break;
        case dt_audit:
        case dt_depaudit: add_auditors(text()); break;
        default: break;
      }
    }
  }

  void note_table_out_of_reach() {
    image_.give_up_on_file(Unread::ambiguous,
                           "A table of the loader's runs out of its segment, so imports may be missing.");
  }

  std::string_view name_at(std::uint64_t offset) {
    if (offset >= strings_.size()) {
      // The loader only adds the two numbers, so the name may lie in another segment.
      const std::string_view elsewhere = file_.mapped(file_.tag(elf::DT_STRTAB) + offset);
      if (elsewhere.empty()) note_table_out_of_reach();
      return c_string(elsewhere);
    }
    return c_string(strings_, offset);
  }

  // The loader runs such a library's code, or binds to its symbols first.
  void add_hook(std::string_view role, std::string library) {
    image_.outline.loader_hooks.push_back(std::string(role) + library);
    image_.outline.linkage.libraries.push_back(std::move(library));
  }

  void add_auditors(llvm::StringRef list) {
    constexpr int most = 64;
    llvm::SmallVector<llvm::StringRef> names;
    list.split(names, ':', most, false);
    for (const llvm::StringRef name : names) add_hook("audit library ", name.str());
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

    const std::string_view hash = gnu_hash_;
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
    gnu_hash_ = file_.table(elf::DT_GNU_HASH);
    const std::uint64_t count = dynamic_symbol_count();
    dynamic_symbols_ = records<ElfSymbol>(file_.table(elf::DT_SYMTAB)).take_front(count);
    if (dynamic_symbols_.size() < count && !file_.tags.empty()) note_table_out_of_reach();
    import_of_symbol_.assign(dynamic_symbols_.size(), Pointer::no_import);
    const std::string_view version_indexes = file_.table(elf::DT_VERSYM);
    for (std::size_t index = 1; index < dynamic_symbols_.size(); ++index) {
      const ElfSymbol& symbol = dynamic_symbols_[index];
      const std::uint64_t versym = file_.number(version_indexes, index * 2, 2);
      const Version version = versions_[versym & elf::VERSYM_VERSION];
      const std::string_view name = name_at(symbol.st_name);
      const bool is_import = symbol.isUndefined() || is_passed_over(symbol, index, name);
      import_of_symbol_[index] = add_linked_symbol(symbol, name, version, is_import);
      if (import_of_symbol_[index] == Pointer::no_import)
        add_symbol(symbol, name, symbol.isExternal(), (versym & elf::VERSYM_HIDDEN) != 0);
    }
  }

  // A symbol that claims to be defined is bound to another library's if the loader's search cannot find it
  // here.
  [[nodiscard]] bool is_passed_over(const ElfSymbol& symbol, std::uint64_t index,
                                    std::string_view name) const {
    if (symbol.getVisibility() != elf::STV_DEFAULT) return false;
    if (symbol.st_value == 0 && !symbol.isAbsolute() && symbol.getType() != elf::STT_TLS) return true;
    if (symbol.getType() == elf::STT_SECTION || symbol.getType() == elf::STT_FILE) return true;
    if (gnu_hash_.empty()) return false;
    const std::uint64_t bucket_count = file_.number(gnu_hash_, 0, 4);
    const std::uint64_t first_hashed = file_.number(gnu_hash_, 4, 4);
    const std::uint64_t filter_words = file_.number(gnu_hash_, 8, 4);
    if (bucket_count == 0 || index < first_hashed) return true;
    const std::uint32_t hash = gnu_hash_of(name);
    const unsigned word = image_.word_size;
    const std::uint64_t filter =
        file_.number(gnu_hash_, 16 + (hash / (8 * word) & (filter_words - 1)) * word, word);
    const std::uint64_t second_hash = std::uint64_t{hash} >> file_.number(gnu_hash_, 12, 4) % 64;
    const std::string_view buckets = clamp(gnu_hash_, 16 + filter_words * word);
    const std::uint64_t first_in_bucket = file_.number(buckets, hash % bucket_count * 4, 4);
    const std::uint64_t link = file_.number(buckets, (bucket_count + index - first_hashed) * 4, 4);
    return (filter >> hash % (8 * word) & filter >> second_hash % (8 * word) & 1) == 0 ||
           first_in_bucket == 0 || first_in_bucket > index || (link | 1) != (hash | 1);
  }

  // Returns the index of the import, if it is one.
  std::uint32_t add_linked_symbol(const ElfSymbol& symbol, std::string_view name, const Version& version,
                                  bool is_import) {
    analysis::Linkage& linkage = image_.outline.linkage;
    if (name.empty() || !symbol.isExternal()) return Pointer::no_import;
    if (is_import) {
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

  void add_symbol(const ElfSymbol& symbol, std::string_view name, bool is_exported,
                  bool is_superseded = false) {
    // Arm's mapping symbols, such as $x and $d, name nothing.
    if (!has_address(symbol) || name.empty() || name.starts_with('$')) return;
    const Address address = address_of(symbol);
    image_.symbols.push_back({address, symbol.st_size, name, is_exported, is_superseded});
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
    const auto symbols = value_or_note(image_, file_.parsed.symbols(header), "symbol table");
    for (const ElfSymbol& symbol : symbols) {
      const std::string_view name = c_string(names, symbol.st_name);
      if (file_.is_object()) add_linked_symbol(symbol, name, {}, symbol.isUndefined());
      add_symbol(symbol, name, false);
    }
  }

  [[nodiscard]] bool is_writable(Address address) const {
    return llvm::any_of(image_.segments, [&](const analysis::Segment& segment) {
      return segment.permissions->write && address >= segment.start && address < segment.end;
    });
  }

  // Lazy binding goes by the number that a stub gives it, and never looks at the table's size.
  [[nodiscard]] std::string_view stub_relocations(std::uint64_t record_size) const {
    const std::string_view table = file_.table(elf::DT_JMPREL);
    const auto binds_a_stub = [&](std::uint64_t at) {
      const std::uint64_t info = file_.number(table, at + image_.word_size, image_.word_size);
      const std::uint64_t type = info & (Layout::Is64Bits ? 0xffffffff : 0xff);
      if (!is_writable(file_.number(table, at, image_.word_size))) return false;
      switch (image_.machine) {
        case Machine::x86: return type == elf::R_386_JUMP_SLOT;
        case Machine::x86_64: return type == elf::R_X86_64_JUMP_SLOT;
        case Machine::arm: return type == elf::R_ARM_JUMP_SLOT;
        case Machine::arm64: return type == elf::R_AARCH64_JUMP_SLOT;
        default: return false;
      }
    };
    std::uint64_t size = std::min<std::uint64_t>(file_.tag(elf::DT_PLTRELSZ), table.size());
    size -= size % record_size;
    while (binds_a_stub(size)) size += record_size;
    return table.substr(0, size);
  }

  // Android's format. A few bytes can claim any number of relocations, and LLVM would believe them.
  [[nodiscard]] std::vector<typename Layout::Rela> unpack(std::string_view packed) const {
    if (packed.size() <= 4) return {};
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(packed.data());
    const auto count =
        static_cast<std::uint64_t>(llvm::decodeSLEB128(bytes + 4, nullptr, bytes + packed.size()));
    if (count > file_.bytes.size() / image_.word_size) {
      image_.give_up_on_file(Unread::ambiguous,
                             "The packed relocations are damaged, so imports may be missing.");
      return {};
    }
    typename Layout::Shdr header{};
    header.sh_offset = packed.data() - file_.bytes.data();
    header.sh_size = packed.size();
    return value_or_note(image_, file_.parsed.android_relas(header), "packed relocations");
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
    const bool stubs_have_addends = file_.tag(elf::DT_PLTREL) == elf::DT_RELA;
    const std::string_view for_stubs = stub_relocations(image_.word_size * (stubs_have_addends ? 3 : 2));
    with_addends(records<typename Layout::Rela>(file_.table(elf::DT_RELA, elf::DT_RELASZ)));
    without_addends(records<typename Layout::Rel>(file_.table(elf::DT_REL, elf::DT_RELSZ)));
    if (stubs_have_addends) with_addends(records<typename Layout::Rela>(for_stubs));
    if (!stubs_have_addends) without_addends(records<typename Layout::Rel>(for_stubs));
    for (const std::string_view bitmaps : {file_.table(elf::DT_RELR, elf::DT_RELRSZ),
                                           file_.table(elf::DT_ANDROID_RELR, elf::DT_ANDROID_RELRSZ)})
      without_addends(file_.parsed.decode_relrs(records<typename Layout::Relr>(bitmaps)));
    for (const bool has_addends : {false, true}) {
      const std::string_view packed = has_addends ? file_.table(elf::DT_ANDROID_RELA, elf::DT_ANDROID_RELASZ)
                                                  : file_.table(elf::DT_ANDROID_REL, elf::DT_ANDROID_RELSZ);
      for (const auto& entry : unpack(packed)) {
        visit(entry.r_offset, entry.getType(false), entry.getSymbol(false),
              has_addends ? std::optional<std::int64_t>(entry.r_addend) : std::nullopt);
      }
    }
    for (const auto& header : file_.section_headers) {
      // A static program has no dynamic segment, but relocates its own indirect functions.
      if (file_.tags.empty() && header.sh_type == elf::SHT_RELA && (header.sh_flags & elf::SHF_ALLOC) != 0)
        with_addends(value_or_note(image_, file_.parsed.relas(header), "relocations"));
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
  mutable std::deque<std::vector<std::uint64_t>> aligned_copies_;
  std::string_view strings_;
  std::string_view gnu_hash_;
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
