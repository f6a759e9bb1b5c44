// What Linux and its modules do otherwise than programs do.

#include <algorithm>

#include "ipc/shared/words.h"
#include "workers/native/formats/kallsyms.h"
#include "workers/native/formats/loader.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

// No process could load it, so a program cannot pass for one to have its data overlooked. With 32 bits, any
// address may be a process's.
bool is_kernel(const Image& image) {
  const auto is_in_upper_half = [](const analysis::Segment& segment) { return segment.start >> 63 != 0; };
  const auto is_high_or_per_cpu = [&](const analysis::Segment& segment) {
    return segment.start == 0 || is_in_upper_half(segment);
  };
  const Section* text = image.section_named(".text");
  return !image.is_object && image.has_fixed_addresses && text != nullptr && text->is_loaded &&
         image.section_named("__param") != nullptr && std::ranges::any_of(image.segments, is_in_upper_half) &&
         std::ranges::all_of(image.segments, is_high_or_per_cpu);
}

// Makes a section of what follows `start` in the one that holds it.
Section* split_section(Image& image, Address start, std::string name) {
  const Section* whole = image.section_at(start);
  if (whole == nullptr || whole->address == start) return nullptr;
  const std::uint64_t before = start - whole->address;
  Section rest = *whole;
  rest.name = std::move(name);
  rest.address = start;
  rest.size -= before;
  rest.file_offset += before;
  rest.bytes = clamp(rest.bytes, before);
  const std::ptrdiff_t index = whole - image.sections.data();
  image.sections[index].size = before;
  image.sections.push_back(std::move(rest));
  image.order_sections();
  return &image.sections[image.section_at(start) - image.sections.data()];
}

// A second name that the linker gives a place, such as where some kind of code ends.
bool is_alias(std::string_view name) {
  return is_one_of(name, {"_text", "_stext", "_sinittext"}) || name.starts_with("__pi_") ||
         name.starts_with("__start_") || name.starts_with("__stop_") ||
         (name.starts_with("__") &&
          (name.ends_with("_start") || name.ends_with("_end") || name.ends_with("_array")));
}

// The table has no sizes. Each symbol reaches to the next, except where a compiler puts nameless data
// between.
void add_kernel_symbols(Image& image, std::vector<Kallsyms::Entry> entries) {
  for (Kallsyms::Entry& entry : entries) {
    const Section* section = image.section_at(entry.address);
    if (section == nullptr) continue;
    const auto next = std::ranges::upper_bound(entries, entry.address, {}, &Kallsyms::Entry::address);
    const Address end = next != entries.end() ? std::min(next->address, section->end()) : section->end();
    // Of two names for one place, that with a size is shown.
    const bool has_size =
        (section->holds_code() || section->bytes.empty() || section->name == ".data..percpu") &&
        !is_alias(entry.name);
    image.add_symbol(entry.address, std::move(entry.name));
    if (has_size) image.symbols.back().size = end - entry.address;
    if (section->holds_code()) image.function_hints.push_back({entry.address, end});
  }
}

void read_kernel_symbols(Image& image) {
  const Section* constants = image.section_named(".rodata");
  std::optional<Kallsyms> table = constants != nullptr ? find_kallsyms(image, *constants) : std::nullopt;
  if (!table) return;
  if (image.symbols.empty()) add_kernel_symbols(image, std::move(table->entries));
  split_section(image, table->end, ".rodata.1");
  if (Section* own = split_section(image, table->start, "kallsyms")) own->role = Section::Role::metadata;
}

void correct_roles(Image& image) {
  for (Section& section : image.sections) {
    // Linux 7 marks it as code, but does not map it so.
    if (section.name == ".data") section.role = Section::Role::data;
    // Distances and checksums, which change with every build and pass for text or for packed code.
    const bool is_table =
        is_list_for_kernel(section.name) ||
        is_one_of(section.name, {"__ksymtab", "__ksymtab_gpl", "__kcrctab", "__kcrctab_gpl", "__ex_table",
                                 "__bug_table", ".altinstructions", ".ibt_endbr_seal", ".pci_fixup", ".BTF"});
    if (is_table && section.role == Section::Role::data) section.role = Section::Role::metadata;
  }
}

// The kernel's .rodata is marked writable for the sake of its last part, which is written while booting.
void protect_constants(Image& image) {
  const auto mark = std::ranges::find(image.symbols, "__start_ro_after_init", &Symbol::name);
  if (mark == image.symbols.end() || split_section(image, mark->address, ".data..ro_after_init") == nullptr)
    return;
  for (Section& section : image.sections) {
    if (section.name.starts_with(".rodata") && section.end() <= mark->address)
      section.permissions.write = false;
  }
}

// x86 appends the places to adjust if the kernel is moved: up to three ascending lists, each after a zero.
void read_appended_relocations(Image& image) {
  constexpr int most_lists = 3;
  const auto lowest = static_cast<std::uint32_t>(image.section_named(".text")->address);
  const auto highest = static_cast<std::uint32_t>(image.sections[image.loaded_section_count - 1].end());
  const auto headers = std::ranges::max(image.tables, {}, &FileRange::offset);
  const std::uint64_t start = headers.offset + headers.size;
  const std::string_view words = clamp(image.file, start);
  int lists = 0;
  std::uint64_t last = 0;
  for (std::size_t at = 0; at < words.size(); at += 4) {
    const std::uint64_t place = read_number(words, at, 4).value_or(1);
    const bool fits =
        place == 0 ? ++lists <= most_lists : lists > 0 && place >= last && place >= lowest && place < highest;
    if (!fits) return;
    last = place;
  }
  image.tables.push_back({start, words.size()});
}

// Room for the kernel to patch before each function, which is only padding until then.
void drop_prefix_symbols(Image& image) {
  const auto is_prefix = [](const auto& symbol) { return symbol.name.starts_with("__pfx_"); };
  std::vector<Address> prefixes;
  for (const Symbol& symbol : image.symbols) {
    if (is_prefix(symbol)) prefixes.push_back(symbol.address);
  }
  sort_distinct(prefixes);
  std::erase_if(image.symbols, is_prefix);
  if (image.is_object) std::erase_if(image.outline.linkage.exports, is_prefix);
  std::erase_if(image.function_hints,
                [&](const FunctionHint& hint) { return std::ranges::binary_search(prefixes, hint.start); });
}

// Pieces of code that the kernel copies over others while booting. None is whole, so they are read as one.
void declare_replacements(Image& image) {
  for (const char* name : {".altinstr_replacement", ".altinstr_aux"}) {
    const Section* section = image.section_named(name);
    if (section == nullptr || !section->holds_code() || !section->is_loaded) continue;
    image.symbols.push_back({section->address, section->size, name});
    image.function_hints.push_back({section->address, section->end()});
  }
}

}  // namespace

bool is_list_for_kernel(std::string_view section) {
  return section.starts_with(".orc_") || section.ends_with("_sites") ||
         is_one_of(section, {"__versions", ".smp_locks"});
}

void read_linux_kernel(Image& image) {
  if (is_kernel(image)) {
    correct_roles(image);
    read_kernel_symbols(image);
    protect_constants(image);
    read_appended_relocations(image);
  } else if (!image.is_object) {
    return;
  }
  drop_prefix_symbols(image);
  declare_replacements(image);
}

}  // namespace rea::native
