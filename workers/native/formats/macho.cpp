#include <llvm/Object/MachO.h>

#include <algorithm>
#include <map>

#include "ipc/shared/digest.h"
#include "workers/native/formats/llvm_errors.h"

namespace rea::native {
namespace {

namespace macho = llvm::MachO;
using llvm::object::MachOObjectFile;
using Command = MachOObjectFile::LoadCommandInfo;
using Role = Section::Role;

std::string fixed_name(const char (&field)[16]) {
  return std::string(c_string({field, sizeof field}));
}

Role role_of_section(std::string_view name, std::uint32_t flags) {
  const std::uint32_t type = flags & macho::SECTION_TYPE;
  if (type == macho::S_SYMBOL_STUBS || name == "__stub_helper") return Role::stubs;
  if (type == macho::S_NON_LAZY_SYMBOL_POINTERS || type == macho::S_LAZY_SYMBOL_POINTERS) return Role::slots;
  if ((flags & (macho::S_ATTR_PURE_INSTRUCTIONS | macho::S_ATTR_SOME_INSTRUCTIONS)) != 0) return Role::code;
  const bool is_for_unwinding = name == "__unwind_info" || name == "__eh_frame" || name == "__gcc_except_tab";
  return is_for_unwinding || (flags & macho::S_ATTR_DEBUG) != 0 ? Role::metadata : Role::data;
}

class MachOLoader {
 public:
  MachOLoader(Image& image, MachOObjectFile& file) : image_(image), outline_(image.outline), file_(file) {}

  void load() {
    read_header();
    for (const Command& command : file_.load_commands()) read_command(command);
    image_.order_sections();
    if (entry_offset_) image_.entry = image_.base + *entry_offset_;
    read_symbols();
    account_for_link_edit();
    read_exports();
    read_bindings();
    read_chained_fixups();
    read_function_starts();
  }

 private:
  [[nodiscard]] std::uint64_t offset_of(const Command& command) const {
    return static_cast<std::uint64_t>(command.Ptr - image_.file.data());
  }

  // Commands that carry a path keep its offset in their third word.
  [[nodiscard]] std::string path_in(const Command& command) const {
    const std::string_view bytes(command.Ptr, command.C.cmdsize);
    return std::string(
        c_string(bytes, read_number(bytes, 8, 4, image_.is_big_endian).value_or(bytes.size())));
  }

  void read_header() {
    const macho::mach_header& header = file_.getHeader();
    image_.format = Format::macho;
    image_.is_big_endian = !file_.isLittleEndian();
    image_.word_size = file_.is64Bit() ? 8 : 4;
    outline_.format = "mach-o";
    const auto set = [&](Machine machine, std::string name) {
      image_.machine = machine;
      outline_.architecture = std::move(name);
    };
    switch (header.cputype) {
      case macho::CPU_TYPE_I386: set(Machine::x86, "x86"); break;
      case macho::CPU_TYPE_X86_64: set(Machine::x86_64, "x86_64"); break;
      case macho::CPU_TYPE_ARM: set(Machine::arm, "arm"); break;
      case macho::CPU_TYPE_ARM64: set(Machine::arm64, "arm64"); break;
      default: set(Machine::other, file_.getArchTriple().getArchName().str());
    }
    const char* variant = nullptr;
    MachOObjectFile::getArchTriple(header.cputype, header.cpusubtype, nullptr, &variant);
    if (variant != nullptr) outline_.variant = variant;
    const bool is_movable = (header.flags & macho::MH_PIE) != 0 || header.filetype != macho::MH_EXECUTE;
    image_.has_fixed_addresses = !is_movable && !file_.is64Bit();
    if (is_movable) outline_.hardening.emplace_back("pie");
    if ((header.flags & macho::MH_ALLOW_STACK_EXECUTION) == 0) outline_.hardening.emplace_back("nx");
    if (header.cputype == macho::CPU_TYPE_ARM64 && (header.cpusubtype & 0xff) == macho::CPU_SUBTYPE_ARM64E)
      outline_.hardening.emplace_back("pac");
    if (header.filetype == macho::MH_OBJECT) {
      image_.is_object = image_.is_unlinked = true;
      image_.give_up_on_file(Unread::unlinked,
                             "This is an unlinked object: its references are not resolved.");
    }
    const std::size_t header_size = file_.is64Bit() ? sizeof(macho::mach_header_64) : sizeof header;
    image_.tables.push_back({0, header_size + header.sizeofcmds});
  }

  void read_command(const Command& command) {
    switch (command.C.cmd) {
      case macho::LC_SEGMENT_64:
        return read_segment(command, file_.getSegment64LoadCommand(command), &MachOObjectFile::getSection64);
      case macho::LC_SEGMENT:
        return read_segment(command, file_.getSegmentLoadCommand(command), &MachOObjectFile::getSection);
      case macho::LC_LOAD_DYLIB:
      case macho::LC_LOAD_WEAK_DYLIB:
      case macho::LC_LAZY_LOAD_DYLIB:
      case macho::LC_REEXPORT_DYLIB:
      case macho::LC_LOAD_UPWARD_DYLIB: outline_.linkage.libraries.push_back(path_in(command)); return;
      case macho::LC_ID_DYLIB: outline_.install_name = path_in(command); return;
      case macho::LC_LOAD_DYLINKER: outline_.interpreter = path_in(command); return;
      case macho::LC_RPATH: outline_.search_paths.push_back(path_in(command)); return;
      case macho::LC_MAIN: entry_offset_ = file_.getEntryPointCommand(command).entryoff; return;
      case macho::LC_UUID: outline_.noise.push_back({"build_id", offset_of(command) + 8, 16}); return;
      case macho::LC_CODE_SIGNATURE: return read_signature(command);
      case macho::LC_ENCRYPTION_INFO:
      case macho::LC_ENCRYPTION_INFO_64:
        if (file_.getEncryptionInfoCommand(command).cryptid != 0)
          image_.give_up_on_file(Unread::packed, "The code is encrypted, so its disassembly means nothing.");
        return;
      default: return;
    }
  }

  template <class SegmentCommand, class SectionHeader>
  void read_segment(const Command& command, const SegmentCommand& segment,
                    SectionHeader (MachOObjectFile::*section_header)(const Command&, unsigned) const) {
    const std::string name = fixed_name(segment.segname);
    const analysis::Permissions permissions{(segment.initprot & macho::VM_PROT_READ) != 0,
                                            (segment.initprot & macho::VM_PROT_WRITE) != 0,
                                            (segment.initprot & macho::VM_PROT_EXECUTE) != 0};
    segment_addresses_.push_back(segment.vmaddr);
    if (name == "__PAGEZERO") return;
    if (name == "__TEXT") image_.base = segment.vmaddr;
    if (permissions.execute) image_.executable.push_back({segment.fileoff, segment.filesize});
    if (name == "__LINKEDIT") {
      link_edit_command_ = offset_of(command);
      link_edit_ = {segment.fileoff, segment.filesize};
    }
    image_.segments.push_back({{name, segment.vmaddr, segment.vmaddr + segment.vmsize, permissions}});
    for (unsigned index = 0; index < segment.nsects; ++index) {
      const SectionHeader header = (file_.*section_header)(command, index);
      const std::string section_name = fixed_name(header.sectname);
      image_.sections.push_back(
          {fixed_name(header.segname) + "," + section_name, header.addr, header.size, header.offset,
           header.offset == 0 ? std::string_view() : clamp(image_.file, header.offset, header.size),
           permissions, role_of_section(section_name, header.flags)});
    }
  }

  void read_signature(const Command& command) {
    const auto place = file_.getLinkeditDataLoadCommand(command);
    image_.tables.push_back({place.dataoff, place.datasize});
    read_code_signature(image_, clamp(image_.file, place.dataoff, place.datasize));
    outline_.noise.push_back({"signature", place.dataoff, place.datasize});
    // The sizes that grow with the signature: its own, and those of the segment that ends with it.
    outline_.noise.push_back({"signature", offset_of(command) + 12, 4});
    if (!link_edit_command_) return;
    const std::uint64_t word = image_.word_size;
    outline_.noise.push_back({"signature", *link_edit_command_ + 24 + word, word});
    outline_.noise.push_back({"signature", *link_edit_command_ + 24 + 3 * word, word});
  }

  [[nodiscard]] std::string library_at(int ordinal) const {
    const auto& libraries = outline_.linkage.libraries;
    return ordinal > 0 && static_cast<std::size_t>(ordinal) <= libraries.size() ? libraries[ordinal - 1] : "";
  }

  std::uint32_t import_named(std::string_view name, int ordinal, bool is_weak) {
    auto& imports = outline_.linkage.imports;
    const auto [entry, is_new] = imports_.try_emplace(name, static_cast<std::uint32_t>(imports.size()));
    if (is_new)
      imports.push_back({.name = std::string(name), .library = library_at(ordinal), .is_weak = is_weak});
    return entry->second;
  }

  void read_symbols() {
    for (const llvm::object::SymbolRef& symbol : file_.symbols()) {
      const auto raw = symbol.getRawDataRefImpl();
      if (file_.is64Bit()) {
        add_symbol(file_.getSymbol64TableEntry(raw));
      } else {
        add_symbol(file_.getSymbolTableEntry(raw));
      }
    }
  }

  template <class Entry>
  void add_symbol(const Entry& entry) {
    const std::string_view name = c_string(file_.getStringTableData(), entry.n_strx);
    names_end_ = std::max<std::uint64_t>(names_end_, entry.n_strx + name.size());
    if ((entry.n_type & macho::N_STAB) != 0 || name.empty()) return;
    const unsigned type = entry.n_type & macho::N_TYPE;
    if (type == macho::N_UNDF && entry.n_value == 0)
      import_named(name, macho::GET_LIBRARY_ORDINAL(entry.n_desc), (entry.n_desc & macho::N_WEAK_REF) != 0);
    if (type != macho::N_SECT || image_.section_at(entry.n_value) == nullptr) return;
    image_.symbols.push_back({.address = entry.n_value, .name = name});
    const Address thumb_bit = (entry.n_desc & macho::N_ARM_THUMB_DEF) != 0 ? 1 : 0;
    if (image_.is_code(entry.n_value)) image_.function_hints.push_back({entry.n_value | thumb_bit});
  }

  // Tools that append a payload stretch the table of names over it, so that the file can still be signed.
  void account_for_link_edit() {
    constexpr std::uint64_t room_for_stray_names = 256;
    const macho::symtab_command symbols = file_.getSymtabLoadCommand();
    const std::uint64_t names_end = std::uint64_t{symbols.stroff} + symbols.strsize;
    if (symbols.stroff < link_edit_.offset) return image_.tables.push_back(link_edit_);
    const std::uint64_t used_end = std::min(names_end, symbols.stroff + names_end_ + room_for_stray_names);
    image_.tables.push_back({link_edit_.offset, used_end - link_edit_.offset});
  }

  void read_exports() {
    llvm::Error error = llvm::Error::success();
    for (const auto& entry : file_.exports(error)) {
      analysis::Export exported{.name = entry.name().str()};
      if ((entry.flags() & macho::EXPORT_SYMBOL_FLAGS_REEXPORT) != 0) {
        exported.forwarded_to = library_at(static_cast<int>(entry.other()));
      } else if (const Address address = image_.code_address(image_.base + entry.address());
                 image_.section_at(address) != nullptr) {
        exported.address = address;
        exported.is_code = image_.is_code(address);
        image_.add_symbol(address, exported.name);
        image_.symbols.back().is_exported = true;
        exports_[image_.symbols.back().name] = address;
      }
      outline_.linkage.exports.push_back(std::move(exported));
    }
    succeeded_or_note(image_, std::move(error), "export trie");
  }

  // A weak definition is bound by name like an import, though this program has it.
  void bind(Address place, std::string_view name, int ordinal, bool is_weak) {
    if (const auto own = exports_.find(name); ordinal <= 0 && own != exports_.end()) {
      image_.pointers.push_back({place, own->second});
    } else {
      image_.pointers.push_back({.at = place, .import = import_named(name, ordinal, is_weak)});
    }
  }

  void read_bindings() {
    using Table = llvm::iterator_range<llvm::object::bind_iterator> (MachOObjectFile::*)(llvm::Error&);
    for (const Table table : std::initializer_list<Table>{
             &MachOObjectFile::bindTable, &MachOObjectFile::lazyBindTable, &MachOObjectFile::weakBindTable}) {
      llvm::Error error = llvm::Error::success();
      for (const auto& entry : (file_.*table)(error)) {
        if ((entry.flags() & macho::BIND_SYMBOL_FLAGS_NON_WEAK_DEFINITION) != 0) continue;
        bind(entry.address(), entry.symbolName(), entry.ordinal(),
             (entry.flags() & macho::BIND_SYMBOL_FLAGS_WEAK_IMPORT) != 0);
      }
      succeeded_or_note(image_, std::move(error), "bindings");
    }
    llvm::Error error = llvm::Error::success();
    for (const auto& entry : file_.rebaseTable(error)) {
      if (const auto target = image_.read(entry.address(), image_.word_size))
        image_.pointers.push_back({entry.address(), *target});
    }
    succeeded_or_note(image_, std::move(error), "rebase table");
  }

  // LLVM's own walk of the chains does not know arm64e's formats.
  void read_chained_fixups() {
    auto targets = value_or_note(image_, file_.getDyldChainedFixupTargets(), "chained imports");
    const auto segments = value_or_note(image_, file_.getChainedFixupsSegments(), "chained fixups").second;
    for (const auto& segment : segments) {
      if (segment.SegIdx >= segment_addresses_.size()) continue;
      Address page = segment_addresses_[segment.SegIdx];
      for (const std::uint16_t start : segment.PageStarts) {
        if (start != macho::DYLD_CHAINED_PTR_START_NONE)
          follow_chain(page + start, page + segment.Header.page_size, segment.Header.pointer_format, targets);
        page += segment.Header.page_size;
      }
    }
  }

  void follow_chain(Address place, Address page_end, unsigned format,
                    std::vector<llvm::object::ChainedFixupTarget>& targets) {
    const bool is_plain = format == macho::DYLD_CHAINED_PTR_64 || format == macho::DYLD_CHAINED_PTR_64_OFFSET;
    const bool has_wide_ordinals = is_plain || format == macho::DYLD_CHAINED_PTR_ARM64E_USERLAND24;
    const bool is_absolute = format == macho::DYLD_CHAINED_PTR_64 || format == macho::DYLD_CHAINED_PTR_ARM64E;
    if (!has_wide_ordinals && !is_absolute && format != macho::DYLD_CHAINED_PTR_ARM64E_USERLAND)
      return image_.add_limitation(
          "Chained fixups of an unknown kind were skipped, so some pointers are missing.");

    while (const auto word = place < page_end ? image_.read(place, 8) : std::nullopt) {
      const auto bits = [&](unsigned first, unsigned count) {
        return *word >> first & ((1ULL << count) - 1);
      };
      if (bits(is_plain ? 63 : 62, 1) != 0) {
        if (const std::uint64_t ordinal = bits(0, has_wide_ordinals ? 24 : 16); ordinal < targets.size()) {
          auto& target = targets[ordinal];
          bind(place, target.symbolName(), target.libOrdinal(), target.weakImport());
        }
      } else if (!is_plain && bits(63, 1) != 0) {  // signed, and always an offset
        image_.pointers.push_back({place, image_.base + bits(0, 32)});
      } else {
        image_.pointers.push_back({place, (is_absolute ? 0 : image_.base) + bits(0, is_plain ? 36 : 43)});
      }
      const std::uint64_t step = is_plain ? bits(51, 12) * 4 : bits(51, 11) * 8;
      if (step == 0) return;
      place += step;
    }
  }

  void read_function_starts() {
    std::vector<Address> starts;
    for (const std::uint64_t offset : file_.getFunctionStarts()) starts.push_back(image_.base + offset);
    // The list is complete, so each function runs to the next.
    for (std::size_t index = 0; index < starts.size(); ++index) {
      const Section* section = image_.section_at(starts[index]);
      if (section == nullptr) continue;
      const Address next =
          index + 1 < starts.size() ? image_.code_address(starts[index + 1]) : section->end();
      image_.function_hints.push_back({starts[index], std::min(next, section->end())});
    }
    if (image_.entry != 0) image_.function_hints.push_back({image_.entry});
    if (const Section* frames = image_.section_named(",__eh_frame"); frames != nullptr && starts.empty())
      read_call_frames(image_, frames->address, frames->bytes);
  }

  Image& image_;
  BinarySummary& outline_;
  MachOObjectFile& file_;
  std::vector<Address> segment_addresses_;
  std::optional<std::uint64_t> entry_offset_;
  std::optional<std::uint64_t> link_edit_command_;
  FileRange link_edit_;
  std::uint64_t names_end_ = 0;  // within the table of names
  std::map<std::string_view, std::uint32_t> imports_;
  std::map<std::string_view, Address> exports_;
};

}  // namespace

void load_macho(Image& image) {
  const auto file = value_or_throw(
      llvm::object::ObjectFile::createMachOObjectFile(llvm::MemoryBufferRef(image.file, "")), "Mach-O");
  MachOLoader(image, *file).load();
}

}  // namespace rea::native
