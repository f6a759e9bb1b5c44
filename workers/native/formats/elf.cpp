// Linkage comes from the dynamic segment, as the loader takes it, so a file whose section table is
// missing or misleading still shows its real imports.

#include <fmt/core.h>
#include <llvm/Object/ELF.h>

#include <algorithm>
#include <map>

#include "ipc/digest.h"
#include "workers/native/formats/llvm_errors.h"
#include "workers/native/formats/loader.h"

namespace rea::native {
namespace {

namespace elf = llvm::ELF;
using Role = Section::Role;

Machine machine_of(unsigned code) {
  switch (code) {
    case elf::EM_386: return Machine::x86;
    case elf::EM_X86_64: return Machine::x86_64;
    case elf::EM_ARM: return Machine::arm;
    case elf::EM_AARCH64: return Machine::arm64;
    default: return Machine::other;
  }
}

std::string architecture_name(unsigned code) {
  if (code == elf::EM_386) return "x86";
  if (code == elf::EM_AARCH64) return "arm64";
  return elf::convertEMachineToArchName(static_cast<std::uint16_t>(code)).lower();
}

Role role_of(std::string_view name, unsigned type, std::uint64_t flags) {
  if ((flags & elf::SHF_EXECINSTR) != 0)
    return name.starts_with(".plt") || name == ".iplt" ? Role::stubs : Role::code;
  if (name.starts_with(".got")) return Role::slots;
  const bool is_content = type == elf::SHT_PROGBITS || type == elf::SHT_NOBITS ||
                          type == elf::SHT_INIT_ARRAY || type == elf::SHT_FINI_ARRAY;
  const bool is_for_unwinding =
      name.starts_with(".eh_frame") || name.starts_with(".gcc_except_table") || name.starts_with(".ARM.ex");
  return is_content && !is_for_unwinding && (flags & elf::SHF_ALLOC) != 0 ? Role::data : Role::metadata;
}

// The whole records in `bytes`; none if they are misaligned.
template <class Record>
llvm::ArrayRef<Record> records(std::string_view bytes) {
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(Record) != 0) return {};
  return {reinterpret_cast<const Record*>(bytes.data()), bytes.size() / sizeof(Record)};
}

template <class Layout>
class ElfLoader {
 public:
  ElfLoader(Image& image, llvm::object::ELFFile<Layout> file) : image_(image), file_(std::move(file)) {}

  void load() {
    read_header();
    read_segments();
    read_sections();
    read_dynamic_entries();
    read_versions();
    read_dynamic_symbols();
    read_static_symbols();
    if (!is_object()) {
      read_relocations();
      read_function_hints();
    }
    read_notes();
    read_hardening();
  }

 private:
  using Header = typename Layout::Phdr;
  using ElfSymbol = typename Layout::Sym;

  struct Version {
    std::string_view name;
    std::string_view library;
  };

  [[nodiscard]] bool is_object() const { return file_.getHeader().e_type == elf::ET_REL; }

  [[nodiscard]] std::uint64_t number(std::string_view bytes, std::uint64_t offset, unsigned width) const {
    return read_number(bytes, offset, width, image_.is_big_endian).value_or(0);
  }

  [[nodiscard]] std::string_view content(const Header& header) const {
    return clamp(image_.file, header.p_offset, header.p_filesz);
  }

  [[nodiscard]] std::string_view mapped(Address address) const {
    for (const Header& header : headers_) {
      if (header.p_type == elf::PT_LOAD && address - header.p_vaddr < header.p_filesz)
        return clamp(content(header), address - header.p_vaddr);
    }
    return {};
  }

  [[nodiscard]] const Header* find_header(unsigned type) const {
    const auto* found = llvm::find_if(headers_, [&](const Header& header) { return header.p_type == type; });
    return found == headers_.end() ? nullptr : found;
  }

  [[nodiscard]] std::uint64_t tag(std::int64_t name) const {
    const auto found = tags_.find(name);
    return found == tags_.end() ? 0 : found->second;
  }

  [[nodiscard]] std::string_view table(std::int64_t name) const {
    return tags_.contains(name) ? mapped(tag(name)) : std::string_view();
  }

  [[nodiscard]] std::string_view table(std::int64_t name, std::int64_t size) const {
    return table(name).substr(0, tag(size));
  }

  void read_header() {
    const auto& header = file_.getHeader();
    image_.format = Format::elf;
    image_.is_big_endian = !file_.isLE();
    image_.machine = image_.is_big_endian ? Machine::other : machine_of(header.e_machine);
    image_.word_size = Layout::Is64Bits ? 8 : 4;
    image_.has_fixed_addresses = header.e_type == elf::ET_EXEC;
    image_.entry = image_.code_address(header.e_entry);
    image_.outline.format = "elf";
    image_.outline.architecture = architecture_name(header.e_machine);
    if (is_object()) {
      image_.add_limitation(
          "This is an unlinked object: its addresses are made up and its references are not resolved.");
    }
  }

  void read_segments() {
    constexpr std::size_t most_headers = 1024;
    headers_ = value_or_note(image_, file_.program_headers(), "program headers").take_front(most_headers);
    for (const Header& header : headers_) {
      if (header.p_type == elf::PT_INTERP) image_.outline.interpreter = c_string(content(header));
      if (header.p_type != elf::PT_LOAD) continue;
      if (content(header).size() < header.p_filesz)
        image_.add_limitation("The file is truncated: part of what it loads is missing.");
      const analysis::Permissions permissions{(header.p_flags & elf::PF_R) != 0,
                                              (header.p_flags & elf::PF_W) != 0,
                                              (header.p_flags & elf::PF_X) != 0};
      const Address start = header.p_vaddr;
      const std::uint64_t size = std::min<std::uint64_t>(header.p_memsz, ~start);
      const std::string name = fmt::format("LOAD{}", image_.segments.size());
      image_.segments.push_back({{name, start, start + size, permissions}});
      whole_segments_.push_back({name, start, size, header.p_offset, content(header), permissions,
                                 permissions.execute ? Role::code : Role::data});
    }
  }

  void read_sections() {
    section_headers_ = value_or_note(image_, file_.sections(), "section table");
    Address next_free = 0x10000;
    for (const auto& header : section_headers_) {
      Section section = describe(header);
      if (is_object() && section.is_loaded) {
        section.address = next_free;
        next_free = llvm::alignTo(next_free + section.size, 16);
        image_.segments.push_back({{section.name, section.address, section.end(), section.permissions}});
      }
      section_addresses_.push_back(section.address);
      if (header.sh_type != elf::SHT_NULL) image_.sections.push_back(std::move(section));
    }
    if (std::none_of(image_.sections.begin(), image_.sections.end(),
                     [](const Section& section) { return section.is_loaded; })) {
      if (whole_segments_.empty() && !is_object())
        throw_malformed("ELF", "it has no readable segment or section");
      image_.sections = whole_segments_;
      image_.has_section_table = false;
      image_.add_limitation("There is no section table, so only code that something refers to was found.");
    }
    image_.order_sections();
  }

  Section describe(const typename Layout::Shdr& header) {
    const std::string name = value_or_note(image_, file_.getSectionName(header), "section names").str();
    const std::uint64_t flags = header.sh_flags;
    const bool is_empty = header.sh_type == elf::SHT_NOBITS;
    // Thread-local zeros take no room: the next section has the same address.
    const bool is_loaded = (flags & elf::SHF_ALLOC) != 0 && !(is_empty && (flags & elf::SHF_TLS) != 0);
    return {name,
            header.sh_addr,
            header.sh_size,
            header.sh_offset,
            is_empty ? std::string_view() : clamp(image_.file, header.sh_offset, header.sh_size),
            {true, (flags & elf::SHF_WRITE) != 0, (flags & elf::SHF_EXECINSTR) != 0},
            role_of(name, header.sh_type, flags),
            is_loaded};
  }

  void read_dynamic_entries() {
    const Header* header = find_header(elf::PT_DYNAMIC);
    if (header == nullptr) return;
    const auto entries = records<typename Layout::Dyn>(mapped(header->p_vaddr).substr(0, header->p_filesz))
                             .take_until([](const auto& entry) { return entry.getTag() == elf::DT_NULL; });
    if (entries.empty()) image_.add_limitation("The dynamic segment is missing, so imports are unknown.");
    for (const auto& entry : entries) tags_[entry.getTag()] = entry.getVal();
    strings_ = table(elf::DT_STRTAB, elf::DT_STRSZ);
    image_.offset_table = tag(elf::DT_PLTGOT);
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
    for (; !bytes.empty() && version_records_left_ > 0; bytes = clamp(bytes, number(bytes, next_field, 4))) {
      --version_records_left_;
      visit(bytes);
      if (number(bytes, next_field, 4) == 0) return;
    }
  }

  void read_versions() {
    walk_chain(table(elf::DT_VERNEED), 12, [&](std::string_view need) {
      walk_chain(clamp(need, number(need, 8, 4)), 12, [&](std::string_view version) {
        versions_[number(version, 6, 2)] = {c_string(strings_, number(version, 8, 4)),
                                            c_string(strings_, number(need, 4, 4))};
      });
    });
    walk_chain(table(elf::DT_VERDEF), 16, [&](std::string_view definition) {
      if ((number(definition, 2, 2) & elf::VER_FLG_BASE) != 0) return;
      const std::uint64_t name = number(definition, number(definition, 12, 4), 4);
      versions_[number(definition, 4, 2)] = {c_string(strings_, name)};
    });
  }

  // Nothing states the count. The section table, the hash tables and the relocations each give a
  // lower bound, and a symbol that none of them reaches has no effect.
  [[nodiscard]] std::uint64_t dynamic_symbol_count() const {
    std::uint64_t count = number(table(elf::DT_HASH), 4, 4);
    for (const auto& header : section_headers_) {
      if (header.sh_type == elf::SHT_DYNSYM)
        count = std::max<std::uint64_t>(count, header.sh_size / sizeof(ElfSymbol));
    }
    for_each_relocation([&](Address, unsigned, std::uint64_t symbol, std::optional<std::int64_t>) {
      if (symbol != 0) count = std::max(count, symbol + 1);
    });

    const std::string_view hash = table(elf::DT_GNU_HASH);
    const std::uint64_t bucket_count = number(hash, 0, 4);
    const std::uint64_t first_hashed = number(hash, 4, 4);
    const std::string_view buckets = clamp(hash, 16 + number(hash, 8, 4) * image_.word_size);
    std::uint64_t last = 0;
    for (std::uint64_t index = 0; index < std::min<std::uint64_t>(bucket_count, buckets.size() / 4); ++index)
      last = std::max(last, number(buckets, index * 4, 4));
    if (last < first_hashed || last == 0) return std::max(count, first_hashed);
    const auto link = [&] {
      return read_number(buckets, (bucket_count + last - first_hashed) * 4, 4, image_.is_big_endian);
    };
    while (link().value_or(1) % 2 == 0) ++last;
    return std::max(count, last + 1);
  }

  void read_dynamic_symbols() {
    dynamic_symbols_ = records<ElfSymbol>(table(elf::DT_SYMTAB)).take_front(dynamic_symbol_count());
    import_of_symbol_.assign(dynamic_symbols_.size(), Pointer::no_import);
    const std::string_view version_indexes = table(elf::DT_VERSYM);
    for (std::size_t index = 1; index < dynamic_symbols_.size(); ++index) {
      const ElfSymbol& symbol = dynamic_symbols_[index];
      const Version version = versions_[number(version_indexes, index * 2, 2) & elf::VERSYM_VERSION];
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
    const bool is_offset = is_object() && symbol.st_shndx < section_addresses_.size();
    const Address address = symbol.st_value + (is_offset ? section_addresses_[symbol.st_shndx] : 0);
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
        section_headers_, [](const auto& section) { return section.sh_type == elf::SHT_SYMTAB; });
    if (header == section_headers_.end()) return;
    const std::string_view names =
        value_or_note(image_, file_.getStringTableForSymtab(*header), "symbol names");
    for (const ElfSymbol& symbol : value_or_note(image_, file_.symbols(header), "symbol table")) {
      const std::string_view name = c_string(names, symbol.st_name);
      if (is_object()) add_linked_symbol(symbol, name, {});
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
    if (file_.getHeader().e_machine == elf::EM_MIPS) return;  // packs its fields differently
    const std::string_view for_stubs = table(elf::DT_JMPREL, elf::DT_PLTRELSZ);
    const bool stubs_have_addends = tag(elf::DT_PLTREL) == elf::DT_RELA;
    with_addends(records<typename Layout::Rela>(table(elf::DT_RELA, elf::DT_RELASZ)));
    without_addends(records<typename Layout::Rel>(table(elf::DT_REL, elf::DT_RELSZ)));
    if (stubs_have_addends) with_addends(records<typename Layout::Rela>(for_stubs));
    if (!stubs_have_addends) without_addends(records<typename Layout::Rel>(for_stubs));
    without_addends(file_.decode_relrs(records<typename Layout::Relr>(table(elf::DT_RELR, elf::DT_RELRSZ))));
    for (const auto& header : section_headers_) {
      // A static program has no dynamic segment, but relocates its own indirect functions.
      if (tags_.empty() && header.sh_type == elf::SHT_RELA && (header.sh_flags & elf::SHF_ALLOC) != 0)
        with_addends(value_or_note(image_, file_.relas(header), "relocations"));
      if (header.sh_type != elf::SHT_ANDROID_RELA && header.sh_type != elf::SHT_ANDROID_REL) continue;
      for (const auto& entry : value_or_note(image_, file_.android_relas(header), "packed relocations")) {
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
      default: return type == file_.getRelativeRelocationType();
    }
  }

  void read_relocations() {
    for_each_relocation(
        [&](Address place, unsigned type, std::uint64_t index, std::optional<std::int64_t> addend) {
          if (index == 0) {
            if (!is_relative(type)) return;
            const Address target =
                addend ? static_cast<Address>(*addend) : number(mapped(place), 0, image_.word_size);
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

  void read_function_hints() {
    for (const Address start : {Address{file_.getHeader().e_entry}, tag(elf::DT_INIT), tag(elf::DT_FINI)}) {
      if (start != 0) image_.function_hints.push_back({start});
    }
    if (const Section* frames = image_.section_named(".eh_frame")) {
      read_call_frames(image_, frames->address, frames->bytes);
    } else if (const Header* index = find_header(elf::PT_GNU_EH_FRAME)) {
      constexpr std::uint64_t pc_relative_int32 = 0x1b;
      const Address start = index->p_vaddr + 4 + sign_extend(number(content(*index), 4, 4), 32);
      if (number(content(*index), 1, 1) == pc_relative_int32) read_call_frames(image_, start, mapped(start));
    }
    const Header* arm_index = image_.machine == Machine::arm ? find_header(elf::PT_ARM_EXIDX) : nullptr;
    if (arm_index == nullptr) return;
    for (std::uint64_t at = 0; at + 8 <= content(*arm_index).size(); at += 8)
      image_.function_hints.push_back(
          {arm_index->p_vaddr + at + sign_extend(number(content(*arm_index), at, 4), 31)});
  }

  void read_notes() {
    for (const Header& header : headers_) {
      if (header.p_type != elf::PT_NOTE) continue;
      const std::uint64_t alignment = header.p_align == 8 ? 8 : 4;
      for (std::string_view rest = content(header); rest.size() >= 12;) {
        const std::uint64_t body_offset = llvm::alignTo(12 + number(rest, 0, 4), alignment);
        const std::string_view body = clamp(rest, body_offset, number(rest, 4, 4));
        if (c_string(rest, 12) == "GNU" && !body.empty()) read_gnu_note(number(rest, 8, 4), body);
        rest = clamp(rest, llvm::alignTo(body_offset + body.size(), alignment));
      }
    }
    const Section* link = image_.section_named(".gnu_debuglink");
    if (link == nullptr) return;
    image_.outline.debug_link = c_string(link->bytes);
    // The section table is free to lie; bytes that the program loads are never passed off as this.
    const bool is_loaded = llvm::any_of(whole_segments_, [&](const Section& segment) {
      return link->file_offset < segment.file_offset + segment.bytes.size() &&
             segment.file_offset < link->file_offset + link->bytes.size();
    });
    if (!is_loaded) image_.outline.noise.push_back({"debug_link", link->file_offset, link->bytes.size()});
  }

  void read_gnu_note(std::uint64_t type, std::string_view body) {
    analysis::BinarySummary& outline = image_.outline;
    if (type == elf::NT_GNU_BUILD_ID && outline.build_id.empty()) {
      outline.build_id = to_hex(body.substr(0, 64));
      outline.noise.push_back(
          {"build_id", static_cast<std::uint64_t>(body.data() - image_.file.data()), body.size()});
    }
    if (type != elf::NT_GNU_PROPERTY_TYPE_0) return;
    for (; body.size() >= 12; body = clamp(body, llvm::alignTo(8 + number(body, 4, 4), image_.word_size))) {
      const bool is_x86 = number(body, 0, 4) == elf::GNU_PROPERTY_X86_FEATURE_1_AND;
      if (!is_x86 && number(body, 0, 4) != elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND) continue;
      if ((number(body, 8, 4) & 1) != 0) outline.hardening.emplace_back(is_x86 ? "ibt" : "bti");
      if ((number(body, 8, 4) & 2) != 0) outline.hardening.emplace_back(is_x86 ? "shadow_stack" : "pac");
    }
  }

  void read_hardening() {
    auto& hardening = image_.outline.hardening;
    const Header* stack = find_header(elf::PT_GNU_STACK);
    if (file_.getHeader().e_type == elf::ET_DYN) hardening.emplace_back("pie");
    if (stack != nullptr && (stack->p_flags & elf::PF_X) == 0) hardening.emplace_back("nx");
    if (find_header(elf::PT_GNU_RELRO) != nullptr) hardening.emplace_back("relro");
    if (tags_.contains(elf::DT_BIND_NOW) || (tag(elf::DT_FLAGS) & elf::DF_BIND_NOW) != 0 ||
        (tag(elf::DT_FLAGS_1) & elf::DF_1_NOW) != 0) {
      hardening.emplace_back("bind_now");
    }
  }

  Image& image_;
  llvm::object::ELFFile<Layout> file_;
  llvm::ArrayRef<Header> headers_;
  llvm::ArrayRef<typename Layout::Shdr> section_headers_;
  std::vector<Section> whole_segments_;
  std::vector<Address> section_addresses_;
  std::map<std::int64_t, std::uint64_t> tags_;
  std::string_view strings_;
  std::map<std::uint64_t, Version> versions_;
  unsigned version_records_left_ = 1 << 16;
  llvm::ArrayRef<ElfSymbol> dynamic_symbols_;
  std::vector<std::uint32_t> import_of_symbol_;
};

template <class Layout>
void load_as(Image& image) {
  ElfLoader<Layout>(image, value_or_throw(llvm::object::ELFFile<Layout>::create(image.file), "ELF")).load();
}

}  // namespace

void load_elf(Image& image) {
  const auto [word_class, byte_order] = llvm::object::getElfArchType(image.file);
  const bool is_little = byte_order == elf::ELFDATA2LSB;
  if (!is_little && byte_order != elf::ELFDATA2MSB)
    throw_malformed("ELF", "its header is cut short or damaged");
  if (word_class == elf::ELFCLASS64)
    return is_little ? load_as<llvm::object::ELF64LE>(image) : load_as<llvm::object::ELF64BE>(image);
  if (word_class == elf::ELFCLASS32)
    return is_little ? load_as<llvm::object::ELF32LE>(image) : load_as<llvm::object::ELF32BE>(image);
  throw_malformed("ELF", "it is neither 32-bit nor 64-bit");
}

}  // namespace rea::native
