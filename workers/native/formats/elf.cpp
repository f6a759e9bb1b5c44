#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "ipc/shared/digest.h"
#include "ipc/shared/words.h"
#include "workers/native/formats/elf_file.h"
#include "workers/native/formats/llvm_errors.h"
#include "workers/native/formats/loader.h"

namespace rea::native {
namespace {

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

bool holds_content(unsigned type) {
  return type == elf::SHT_PROGBITS || type == elf::SHT_NOBITS || type == elf::SHT_INIT_ARRAY ||
         type == elf::SHT_FINI_ARRAY;
}

Role role_of(std::string_view name, unsigned type, std::uint64_t flags, bool is_object) {
  if ((flags & elf::SHF_EXECINSTR) != 0)
    return name.starts_with(".plt") || name == ".iplt" ? Role::stubs : Role::code;
  if (name.starts_with(".got")) return Role::slots;
  const bool is_for_unwinding =
      name.starts_with(".eh_frame") || name.starts_with(".gcc_except_table") || name.starts_with(".ARM.ex");
  const bool is_for_patching = is_one_of(name, {"__mcount_loc", "__patchable_function_entries"}) ||
                               (is_object && is_list_for_kernel(name));
  return holds_content(type) && !is_for_unwinding && !is_for_patching && (flags & elf::SHF_ALLOC) != 0
             ? Role::data
             : Role::metadata;
}

template <class Layout>
class ElfLoader {
 public:
  ElfLoader(Image& image, llvm::object::ELFFile<Layout> file)
      : image_(image), file_{image.file, std::move(file)} {}

  void load() {
    read_header();
    read_segments();
    read_sections();
    read_elf_linkage(image_, file_);
    if (!file_.is_object()) {
      read_function_hints();
      find_unmarked_code();
      check_mappings();
    }
    read_notes();
    read_hardening();
    if (file_.is_object()) link_object();
  }

 private:
  using Header = typename Layout::Phdr;

  void read_header() {
    const auto& header = file_.header();
    image_.format = Format::elf;
    image_.is_big_endian = !file_.parsed.isLE();
    image_.machine = image_.is_big_endian ? Machine::other : machine_of(header.e_machine);
    image_.word_size = Layout::Is64Bits ? 8 : 4;
    image_.has_fixed_addresses = header.e_type == elf::ET_EXEC;
    image_.entry = image_.code_address(header.e_entry);
    image_.outline.format = "elf";
    image_.outline.architecture = architecture_name(header.e_machine);
    image_.tables = {{0, sizeof header}, {header.e_phoff, std::uint64_t{header.e_phnum} * sizeof(Header)}};
    image_.is_object = file_.is_object();
  }

  // It follows the file proper: PKCS #7, a record that ends with its size, and a mark.
  void read_module_signature() {
    constexpr std::string_view mark = "~Module signature appended~\n";
    constexpr std::uint64_t trailer_size = 12 + mark.size();
    constexpr std::uint64_t largest = 8192;
    const std::string_view file = image_.file;
    if (!file.ends_with(mark)) return;
    const std::uint64_t size = read_number(file, file.size() - mark.size() - 4, 4, true).value_or(0);
    const std::uint64_t start = file.size() - trailer_size - size;
    if (size > largest || !clamp(file, start).starts_with("\x30\x82") ||
        read_number(file, start + 2, 2, true) != size - 4)
      return;
    image_.tables.push_back({start, size + trailer_size});
    image_.outline.hardening.emplace_back("signed");
  }

  void link_object() {
    read_module_signature();
    if constexpr (Layout::Endianness == llvm::endianness::little) {
      link_elf_object(image_, file_);
    } else {
      image_.is_unlinked = true;
    }
  }

  void read_segments() {
    if (file_.is_object()) return;  // neither a linker nor the kernel reads them
    constexpr std::size_t most_headers = 1024;
    file_.program_headers =
        value_or_note(image_, file_.parsed.program_headers(), "program headers").take_front(most_headers);
    if (file_.header().e_phnum > most_headers)
      image_.give_up_on_file(Unread::ambiguous, "Only the first 1,024 program headers were read.");
    for (const Header& header : file_.program_headers) {
      // The kernel takes the first.
      if (header.p_type == elf::PT_INTERP && image_.outline.interpreter.empty())
        image_.outline.interpreter = c_string(file_.content(header));
      if (header.p_type != elf::PT_LOAD) continue;
      if (file_.content(header).size() < header.p_filesz)
        image_.add_limitation("The file is truncated: part of what it loads is missing.");
      const analysis::Permissions permissions{(header.p_flags & elf::PF_R) != 0,
                                              (header.p_flags & elf::PF_W) != 0,
                                              (header.p_flags & elf::PF_X) != 0};
      if (permissions.execute) image_.executable.push_back({header.p_offset, header.p_filesz});
      const Address start = header.p_vaddr;
      const std::uint64_t size = std::min<std::uint64_t>(header.p_memsz, ~start);
      const std::string name = fmt::format("LOAD{}", image_.segments.size());
      image_.segments.push_back({{name, start, start + size, permissions}});
      whole_segments_.push_back({name, start, size, header.p_offset, file_.content(header), permissions,
                                 permissions.execute ? Role::code : Role::data});
    }
  }

  void read_sections() {
    file_.section_headers = value_or_note(image_, file_.parsed.sections(), "section table");
    image_.tables.push_back(
        {file_.header().e_shoff, file_.section_headers.size() * sizeof(typename Layout::Shdr)});
    // Code may hold an address as a plain number, so these are numbers that programs have no other use for.
    Address next_free = 0x1d350000;
    for (const auto& header : file_.section_headers) {
      Section section = describe(header);
      if (file_.is_object() && section.is_loaded) {
        constexpr std::uint64_t largest = 1 << 30;
        section.size = std::min(section.size, std::max<std::uint64_t>(largest, section.bytes.size()));
        section.address = llvm::alignTo(
            next_free, std::bit_ceil(std::clamp<std::uint64_t>(header.sh_addralign, 16, file_.page_size)));
        next_free = section.end() + 1;  // the end of one is not the start of the next
        image_.segments.push_back({{section.name, section.address, section.end(), section.permissions}});
      }
      file_.section_addresses.push_back(section.address);
      if (header.sh_type != elf::SHT_NULL) image_.sections.push_back(std::move(section));
    }
    if (std::none_of(image_.sections.begin(), image_.sections.end(),
                     [](const Section& section) { return section.is_loaded; })) {
      if (whole_segments_.empty() && !file_.is_object())
        throw_malformed("ELF", "it has no readable segment or section");
      image_.sections = whole_segments_;
      image_.has_section_table = false;
      image_.add_limitation("There is no section table, so only code that something refers to was found.");
    }
    image_.order_sections();
  }

  Section describe(const typename Layout::Shdr& header) {
    const std::string name =
        value_or_note(image_, file_.parsed.getSectionName(header), "section names").str();
    const std::uint64_t flags = header.sh_flags;
    const bool is_empty = header.sh_type == elf::SHT_NOBITS;
    // Thread-local zeros take no room: the next section has the same address.
    const bool is_loaded =
        (flags & elf::SHF_ALLOC) != 0 && !(is_empty && (flags & elf::SHF_TLS) != 0 && !file_.is_object());
    std::string_view bytes =
        is_empty ? std::string_view() : clamp(image_.file, header.sh_offset, header.sh_size);
    // The loader never reads this table, which could name other bytes than those that will be at the address.
    const std::string_view in_memory =
        is_loaded && !is_empty ? file_.mapped(header.sh_addr) : std::string_view();
    if (!in_memory.empty()) bytes = in_memory.substr(0, header.sh_size);
    return {name,
            header.sh_addr,
            header.sh_size,
            in_memory.empty() ? std::uint64_t{header.sh_offset} : in_memory.data() - image_.file.data(),
            bytes,
            {true, (flags & elf::SHF_WRITE) != 0, (flags & elf::SHF_EXECINSTR) != 0},
            role_of(name, header.sh_type, flags, file_.is_object()),
            is_loaded,
            !holds_content(header.sh_type)};
  }

  // GNU ld gives x86's stubs one unwind record, as if they were one function. Calls lead to each of them.
  [[nodiscard]] bool covers_stubs(const FunctionHint& hint) const {
    if (hint.end == 0 || (image_.machine != Machine::x86 && image_.machine != Machine::x86_64)) return false;
    std::string_view code = image_.bytes_from(hint.start);
    const bool is_wide = image_.machine == Machine::x86_64;
    if (code.starts_with("\xff\x35") || code.starts_with("\xff\xb3")) {  // push the table's second word
      const Address origin = is_wide ? hint.start + 6 : (code[1] == '\x35' ? 0 : image_.offset_table);
      return origin + sign_extend(file_.number(code, 2, 4), 32) == image_.offset_table + image_.word_size;
    }
    if (code.starts_with("\xf3\x0f\x1e")) code = clamp(code, 4);  // endbr
    if (code.starts_with('\xf2')) code.remove_prefix(1);          // bnd
    const bool is_jump = code.starts_with("\xff\x25") || code.starts_with("\xff\xa3");
    return is_jump && (hint.end - hint.start) % 8 == 0;
  }

  void read_function_hints() {
    for (const Address start :
         {Address{file_.header().e_entry}, file_.tag(elf::DT_INIT), file_.tag(elf::DT_FINI)}) {
      if (start != 0) image_.function_hints.push_back({start});
    }
    if (const Section* frames = image_.section_named(".eh_frame")) {
      read_call_frames(image_, frames->address, frames->bytes);
    } else if (const Header* index = file_.find_header(elf::PT_GNU_EH_FRAME)) {
      constexpr std::uint64_t pc_relative_int32 = 0x1b;
      const Address start = index->p_vaddr + 4 + sign_extend(file_.number(file_.content(*index), 4, 4), 32);
      if (file_.number(file_.content(*index), 1, 1) == pc_relative_int32)
        read_call_frames(image_, start, file_.mapped(start));
    }
    if (!image_.has_section_table)
      std::erase_if(image_.function_hints, [&](const FunctionHint& hint) { return covers_stubs(hint); });
    const Header* arm_index = image_.machine == Machine::arm ? file_.find_header(elf::PT_ARM_EXIDX) : nullptr;
    if (arm_index == nullptr) return;
    for (std::uint64_t at = 0; at + 8 <= file_.content(*arm_index).size(); at += 8)
      image_.function_hints.push_back(
          {arm_index->p_vaddr + at + sign_extend(file_.number(file_.content(*arm_index), at, 4), 31)});
  }

  // A section in which a function is said to start holds code, whatever its flags say.
  void find_unmarked_code() {
    for (const FunctionHint& hint : image_.function_hints) {
      const Section* home = image_.section_at(hint.start);
      if (home == nullptr || home->holds_code()) continue;
      const FileRange place{home->file_offset + (hint.start - home->address), home->bytes.empty() ? 0U : 1U};
      if (llvm::any_of(image_.executable, [&](const FileRange& range) { return range.overlaps(place); }))
        image_.sections[home - image_.sections.data()].role = Role::code;
    }
  }

  // A later segment replaces each page that it shares with an earlier one.
  void check_mappings() {
    if (file_.find_header(elf::PT_DYNAMIC) == nullptr) return;  // firmware is not loaded by pages
    std::vector<std::pair<FileRange, std::uint64_t>> earlier;
    for (const Header& header : file_.program_headers) {
      if (header.p_type != elf::PT_LOAD || header.p_memsz == 0) continue;
      const std::uint64_t lead = header.p_vaddr % file_.page_size;
      const FileRange pages{header.p_vaddr - lead, llvm::alignTo(lead + header.p_memsz, file_.page_size)};
      const std::uint64_t bias = header.p_vaddr - header.p_offset;
      if (llvm::any_of(earlier, [&](const auto& other) {
            return other.first.overlaps(pages) && other.second != bias;
          })) {
        return image_.give_up_on_file(
            Unread::ambiguous, "Segments overlap in memory, so the loader may see other code and imports.");
      }
      earlier.emplace_back(pages, bias);
    }
  }

  void read_notes() {
    for (const Header& header : file_.program_headers) {
      if (header.p_type != elf::PT_NOTE) continue;
      const std::uint64_t alignment = header.p_align == 8 ? 8 : 4;
      for (std::string_view rest = file_.content(header); rest.size() >= 12;) {
        const std::uint64_t body_offset = llvm::alignTo(12 + file_.number(rest, 0, 4), alignment);
        const std::string_view body = clamp(rest, body_offset, file_.number(rest, 4, 4));
        if (c_string(rest, 12) == "GNU" && !body.empty()) read_gnu_note(file_.number(rest, 8, 4), body);
        rest = clamp(rest, llvm::alignTo(body_offset + body.size(), alignment));
      }
    }
    const Section* link = image_.section_named(".gnu_debuglink");
    if (link == nullptr) return;
    // The section table is free to lie; bytes that the program loads are never passed off as this.
    const bool is_loaded = llvm::any_of(whole_segments_, [&](const Section& segment) {
      return link->file_offset < segment.file_offset + segment.bytes.size() &&
             segment.file_offset < link->file_offset + link->bytes.size();
    });
    if (!is_loaded) image_.outline.noise.push_back({"debug_link", link->file_offset, link->bytes.size()});
  }

  void read_gnu_note(std::uint64_t type, std::string_view body) {
    BinarySummary& outline = image_.outline;
    const auto is_build_id = [](const NoiseRange& range) { return range.kind == "build_id"; };
    if (type == elf::NT_GNU_BUILD_ID && !body.empty() && llvm::none_of(outline.noise, is_build_id)) {
      outline.noise.push_back(
          {"build_id", static_cast<std::uint64_t>(body.data() - image_.file.data()), body.size()});
    }
    if (type != elf::NT_GNU_PROPERTY_TYPE_0) return;
    for (; body.size() >= 12;
         body = clamp(body, llvm::alignTo(8 + file_.number(body, 4, 4), image_.word_size))) {
      const bool is_x86 = file_.number(body, 0, 4) == elf::GNU_PROPERTY_X86_FEATURE_1_AND;
      if (!is_x86 && file_.number(body, 0, 4) != elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND) continue;
      if ((file_.number(body, 8, 4) & 1) != 0) outline.hardening.emplace_back(is_x86 ? "ibt" : "bti");
      if ((file_.number(body, 8, 4) & 2) != 0)
        outline.hardening.emplace_back(is_x86 ? "shadow_stack" : "pac");
    }
  }

  void read_hardening() {
    auto& hardening = image_.outline.hardening;
    const Header* stack = file_.find_header(elf::PT_GNU_STACK);
    if (file_.header().e_type == elf::ET_DYN) hardening.emplace_back("pie");
    if (stack != nullptr && (stack->p_flags & elf::PF_X) == 0) hardening.emplace_back("nx");
    if (file_.find_header(elf::PT_GNU_RELRO) != nullptr) hardening.emplace_back("relro");
    if (file_.tags.contains(elf::DT_BIND_NOW) || (file_.tag(elf::DT_FLAGS) & elf::DF_BIND_NOW) != 0 ||
        (file_.tag(elf::DT_FLAGS_1) & elf::DF_1_NOW) != 0) {
      hardening.emplace_back("bind_now");
    }
  }

  Image& image_;
  ElfFile<Layout> file_;
  std::vector<Section> whole_segments_;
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
