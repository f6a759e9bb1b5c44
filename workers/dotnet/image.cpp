#include "workers/dotnet/image.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/digest.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/bytecode/text.h"

namespace rea::dotnet {
namespace {

// Offsets among the data directories.
constexpr std::uint64_t imports_entry = 8;
constexpr std::uint64_t resources_entry = 16;
constexpr std::uint64_t certificates_entry = 32;
constexpr std::uint64_t relocations_entry = 40;
constexpr std::uint64_t debug_entry = 48;
constexpr std::uint64_t import_slots_entry = 96;
constexpr std::uint64_t runtime_entry = 112;

constexpr std::uint64_t entry_point_field = 16;

bool is_zero(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == bytes.npos;
}

}  // namespace

Image::Image(bytecode::Module& module) : module_(module), is_claimed_(module.bytes.size()) {
  const std::string_view file = module.bytes;
  if (!file.starts_with("MZ") || le32(file, le32(file, 0x3c)) != 0x4550) throw Damage("it is no PE file");
  const std::uint64_t start = le32(file, 0x3c);
  optional_header_ = field(file, start + 24, le16(file, start + 20));
  is_wide_ = le16(optional_header_, 0) == 0x20b;
  directories_ = field(optional_header_, is_wide_ ? 112 : 96, runtime_entry + 8);
  const std::string_view headers = claim(file.substr(0, start + 24 + optional_header_.size()));
  read_sections(claim(field(file, headers.size(), std::uint64_t{40} * le16(file, start + 6))));
  if (le32(directories_, runtime_entry) == 0) throw Damage("it has no CLI header");
  cli_header_ = claim(le32(directories_, runtime_entry), 72);

  declare_headers(start, headers);
  module.attempt([&] { declare_startup(); });
  module.attempt([&] { declare_relocations(); });
  module.attempt([&] { declare_debug_directory(); });
  module.attempt([&] {
    if (const std::uint32_t tree = le32(directories_, resources_entry))
      declare_resources(from(tree), 0, "", 0);
  });
  module.attempt([&] {
    const std::string_view signature =
        field(file, le32(directories_, certificates_entry), le32(directories_, certificates_entry + 4));
    if (!signature.empty()) module.declare("Authenticode signature: " + bytecode::opaque(claim(signature)));
  });
}

void Image::read_sections(std::string_view table) {
  constexpr std::size_t most_sections = 96;
  if (table.size() > 40 * most_sections) throw Damage("it has more sections than Windows loads");
  std::uint64_t end = 0;
  for (; !table.empty(); table.remove_prefix(40)) {
    const std::uint32_t size = std::min(le32(table, 8), le32(table, 16));
    const Section& section = sections_.emplace_back(
        Section{le32(table, 12),
                module_.bytes.substr(std::min<std::size_t>(le32(table, 20), module_.bytes.size()), size),
                table.substr(0, std::min<std::size_t>(table.find('\0'), 8))});
    module_.declare(fmt::format("section {}, flags {:#x}{}", bytecode::literal(section.name), le32(table, 36),
                                is_zero(table.substr(24, 12)) ? "" : ", " + to_hex(table.substr(24, 12))));
    if (section.bytes.size() < size) module_.note_damage("it is truncated");
    // Loaders round such a start down, and settle an overlap each in its own way.
    if (section.address < end || le32(table, 20) % 0x200 != 0)
      module_.note_damage("its headers leave open what is loaded");
    end = std::uint64_t{section.address} + le32(table, 8);
  }
}

std::string_view Image::from(std::uint32_t address) const {
  for (const Section& section : sections_) {
    if (address >= section.address && address - section.address < section.bytes.size())
      return section.bytes.substr(address - section.address);
  }
  throw Damage("it points outside its sections");
}

std::string_view Image::directory(std::string_view header, std::uint64_t offset) const {
  const std::uint32_t size = le32(header, offset + 4);
  return size == 0 ? header.substr(0, 0) : field(from(le32(header, offset)), 0, size);
}

std::string_view Image::claim(std::string_view part) {
  module_.spend(part.size());
  std::fill_n(is_claimed_.begin() + module_.offset_of(part), part.size(), true);
  return part;
}

std::string_view Image::claim_text(std::string_view rest) {
  return claim(rest.substr(0, rest.find('\0')));
}

void Image::declare_headers(std::uint64_t start, std::string_view headers) {
  std::string settings(headers);
  const auto leave_out = [&](std::uint64_t offset, std::size_t size) {
    settings.replace(offset, size, size, '\0');
  };
  leave_out(start + 8, 4);                    // the time
  leave_out(start + 28, is_wide_ ? 20 : 24);  // the entry point, and the sizes and bases of code and data
  leave_out(start + 80, 4);                   // the size of the image
  leave_out(start + 88, 4);                   // the checksum
  const std::size_t directories = module_.offset_of(directories_);
  for (const std::uint64_t entry : {imports_entry, resources_entry, certificates_entry, relocations_entry,
                                    debug_entry, import_slots_entry, runtime_entry})
    leave_out(directories + entry, 8);
  module_.declare("PE headers: " + bytecode::opaque(settings));

  const std::uint32_t flags = le32(cli_header_, 16);
  if (le32(cli_header_, 64) != 0)
    module_.note_damage("it has precompiled machine code, which may run instead of its IL");
  if ((flags & 0x11) != 1 || !is_zero(cli_header_.substr(40)) ||
      !is_zero(std::string_view(settings).substr(directories)))
    module_.note_damage("it has native code or tables beside its IL");
  module_.declare(fmt::format("runtime {}.{}, flags {:#x}, a header of {}, a strong name of {}",
                              le16(cli_header_, 4), le16(cli_header_, 6), flags, le32(cli_header_, 0),
                              counted(le32(cli_header_, 36), "byte")));
  constexpr std::size_t longest_strong_name = 1024;
  module_.attempt([&] { claim(directory(cli_header_, 32).substr(0, longest_strong_name)); });
}

// All the machine code that a compiler adds is a jump to the one function that it imports.
void Image::declare_startup() {
  const std::uint32_t entry = le32(optional_header_, entry_point_field);
  const std::uint32_t imports = le32(directories_, imports_entry);
  if (entry == 0 && imports == 0) return;
  const std::string_view descriptor = claim(imports, 20);
  const std::size_t width = is_wide_ ? 8 : 4;
  const std::uint32_t slot = le32(descriptor, 16);
  const std::string_view slots = claim(slot, 2 * width);
  const std::string_view library = claim_text(from(le32(descriptor, 12)));
  claim(le32(slots, 0), 2);
  const std::string_view function = claim_text(from(le32(slots, 0) + 2));
  module_.declare(
      fmt::format("started by {} in {}", bytecode::literal(function), bytecode::literal(library)));
  if (!is_zero(field(from(imports), 20, 20)) || !is_zero(slots.substr(4)) ||
      !is_zero(descriptor.substr(4, 8)) || claim(le32(descriptor, 0), slots.size()) != slots ||
      ascii_lower(library) != "mscoree.dll")
    throw Damage("it imports native code");
  const std::string_view stub = claim(entry, is_wide_ ? 12 : 6);
  const bool is_jump =
      is_wide_ ? stub.starts_with("\x48\xa1") && stub.ends_with("\xff\xe0") &&
                     le64(stub, 2) == le64(optional_header_, 24) + slot
               : stub.starts_with("\xff\x25") && le32(stub, 2) == le32(optional_header_, 28) + slot;
  if (!is_jump) throw Damage("its entry point is native code");
}

void Image::declare_relocations() {
  const std::string_view block = claim(directory(directories_, relocations_entry));
  if (block.empty()) return;
  const std::uint32_t place = le32(block, 0) + (le16(block, 8) & 0xfff);
  if (le32(block, 4) != block.size() || !is_zero(block.substr(10)) ||
      place != le32(optional_header_, entry_point_field) + 2)
    throw Damage("the loader is told to change more of it than its entry point");
  module_.declare(fmt::format("a relocation of kind {} at the entry point", le16(block, 8) >> 12));
}

void Image::declare_debug_directory() {
  constexpr std::uint32_t code_view = 2;
  constexpr std::uint32_t pdb_checksum = 19;
  for (std::string_view rest = directory(directories_, debug_entry); !rest.empty(); rest.remove_prefix(28)) {
    const std::string_view entry = claim(field(rest, 0, 28));
    const std::uint32_t kind = le32(entry, 12);
    const std::string_view data = claim(field(module_.bytes, le32(entry, 24), le32(entry, 16)));
    std::string content = bytecode::opaque(data);
    if (kind == code_view && data.starts_with("RSDS") && data.size() > 24)
      content = bytecode::literal(data.substr(24, data.find_last_not_of('\0') - 23));
    if (kind == pdb_checksum && data.size() == 39 && data.starts_with("SHA256")) content = "a checksum";
    module_.declare(fmt::format("debug record {}, version {:#x}, flags {}: {}", kind, le32(entry, 8),
                                le32(entry, 0), content));
  }
}

void Image::declare_resources(std::string_view tree, std::uint32_t offset, const std::string& path,
                              unsigned depth) {
  constexpr std::uint32_t is_indirect = 0x80000000;
  if (depth > 2) throw Damage("its Win32 resources are nested too deeply");
  const std::string_view header = claim(field(tree, offset, 16));
  const std::uint64_t count = le16(header, 12) + le16(header, 14);
  const std::string version = le32(header, 0) == 0 && le32(header, 8) == 0
                                  ? ""
                                  : fmt::format("({},{})", le32(header, 0), le32(header, 8));
  for (std::string_view rest = claim(field(tree, offset + 16, 8 * count)); !rest.empty();
       rest.remove_prefix(8)) {
    const std::uint32_t name = le32(rest, 0) & ~is_indirect;
    const std::uint32_t child = le32(rest, 4) & ~is_indirect;
    const std::string below =
        path + version + '/' +
        (name == le32(rest, 0)
             ? std::to_string(name)
             : bytecode::literal(claim(field(tree, name, 2 + 2 * le16(tree, name))).substr(2)));
    module_.spend(below.size());
    if (child != le32(rest, 4)) {
      declare_resources(tree, child, below, depth + 1);
      continue;
    }
    const std::string_view leaf = claim(field(tree, child, 12));
    module_.declare(fmt::format("Win32 resource {}, code page {}: {}", below, le32(leaf, 8),
                                bytecode::opaque(claim(directory(leaf, 0)))));
  }
}

Image::Unclaimed Image::declare_unclaimed(std::string_view part, std::string_view place) {
  std::string unclaimed;
  Unclaimed found;
  const auto flags = is_claimed_.begin() + module_.offset_of(part);
  for (std::size_t start = 0; start < part.size(); ++start) {
    if (part[start] == '\0' || flags[static_cast<std::ptrdiff_t>(start)]) continue;
    const auto first = flags + static_cast<std::ptrdiff_t>(start);
    std::string_view run = part.substr(start, std::find(first, flags + std::ssize(part), true) - first);
    start += run.size();
    run = run.substr(0, run.find_last_not_of('\0') + 1);
    unclaimed += run;
    // Rewriters align with whatever was in their buffers, and resource compilers with this word.
    if (run.size() < 4 || run.find_first_not_of("PADINGX") == run.npos) continue;
    if (found.count == 0) found.offset = module_.offset_of(run);
    found.count += run.size();
  }
  claim(part);
  if (!unclaimed.empty()) module_.declare(fmt::format("unused {}: {}", place, bytecode::opaque(unclaimed)));
  return found;
}

void Image::declare_the_rest() {
  constexpr std::size_t most_harmless = 64;
  const auto declare = [&](std::string_view part, const std::string& place) {
    const auto [count, offset] = declare_unclaimed(part, place);
    if (count > most_harmless)
      module_.note_damage(
          fmt::format("nothing refers to {} {}, from {:#x} on", counted(count, "byte"), place, offset));
  };
  for (const Section& section : sections_)
    declare(section.bytes, "in " + bytecode::plain(bytecode::literal(section.name)));
  declare(module_.bytes, "outside the sections");
}

}  // namespace rea::dotnet
