#include "workers/native/unread.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "ipc/shared/words.h"
#include "workers/native/formats/payloads.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

using analysis::UnreadPart;
using Kind = UnreadPart::Kind;

constexpr std::size_t most_parts = 4096;

// Made by compilers and linkers, for debuggers and other tools.
bool is_for_tools(std::string_view name) {
  static constexpr std::array prefixes{".debug_", ".zdebug_", ".gnu_debug", ".gnu.",  ".note.",  ".stab",
                                       ".BTF",    ".llvm",    ".rel.",      ".rela.", ".mdebug."};
  return is_one_of(name, {".comment", ".symtab", ".strtab", ".shstrtab", ".symtab_shndx", ".gdb_index",
                          ".ctf", ".SUNW_ctf", ".rustc", ".pdr", ".GCC.command.line"}) ||
         name.ends_with(".attributes") ||
         std::ranges::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

// Fill of any one byte counts for nothing.
std::size_t substance_of(std::string_view bytes) {
  std::size_t changes = 0;
  char last = '\0';
  for (const char byte : bytes) changes += std::exchange(last, byte) != byte ? 1 : 0;
  return changes;
}

std::string_view without_zeros_around(std::string_view bytes) {
  bytes.remove_prefix(std::min(bytes.find_first_not_of('\0'), bytes.size()));
  return bytes.substr(0, bytes.find_last_not_of('\0') + 1);
}

// Outside ELF, Go's linker writes the build id at the start of the code.
std::size_t go_build_id_size(std::string_view bytes) {
  constexpr std::string_view closing = "\"\n \xff";
  const std::size_t end =
      bytes.starts_with("\xff Go build ID: \"") ? bytes.substr(0, 128).find(closing) : bytes.npos;
  return end != bytes.npos ? end + closing.size() : 0;
}

class Finder {
 public:
  explicit Finder(const Program& program) : program_(program), image_(program.image()) {}

  std::vector<UnreadPart> run() && {
    for (const OpaqueRange& range : image_.opaque) {
      add(range.kind, "", clamp(image_.file, range.offset, range.size));
      if (range.size >= image_.file.size()) return std::move(parts_);
    }
    find_disguised_code();
    // Sections that share bytes could make this quadratic.
    std::uint64_t bytes_left = 4 * image_.file.size();
    for (const Section& section : image_.sections) {
      if (section.bytes.size() > bytes_left) return {whole_file()};
      bytes_left -= section.bytes.size();
      if (!section.bytes.empty() && !overlaps_any(image_.opaque, range_of(section.bytes))) examine(section);
    }
    examine_between_sections();
    if (parts_.size() > most_parts) return {whole_file()};
    return std::move(parts_);
  }

 private:
  [[nodiscard]] UnreadPart whole_file() const {
    return {.kind = Kind::ambiguous, .size = image_.file.size(), .digest = program_.file_digest()};
  }

  [[nodiscard]] FileRange range_of(std::string_view bytes) const {
    return {static_cast<std::uint64_t>(bytes.data() - image_.file.data()), bytes.size()};
  }

  template <class Ranges>
  static bool overlaps_any(const Ranges& ranges, const FileRange& range) {
    return std::ranges::any_of(ranges, [&](const FileRange& other) { return other.overlaps(range); });
  }

  void add(Kind kind, std::string_view section, std::string_view bytes) {
    if (bytes.empty() || parts_.size() > most_parts) return;
    parts_.push_back(
        {kind, std::string(section.substr(0, 256)), range_of(bytes).offset, bytes.size(), sha256(bytes)});
  }

  // The loader runs whatever is mapped as code, though a section may call it data or import stubs.
  void find_disguised_code() {
    for (const Edge& edge : program_.code().edges) {
      const Section* target = image_.section_at(edge.target);
      const Section* source = image_.section_at(edge.source);
      if (target == nullptr || source == nullptr || target->role == Section::Role::code ||
          source->role == Section::Role::stubs)
        continue;
      const bool is_transfer = edge.kind == ReferenceKind::call || edge.kind == ReferenceKind::jump;
      const bool is_run =
          is_transfer ? image_.pointer_at(edge.target) == nullptr : source->name.ends_with("_array");
      if (is_run && !leads_to_stub(*target, edge.target) &&
          (image_.is_object ||
           overlaps_any(image_.executable, {target->file_offset + (edge.target - target->address), 1})))
        disguised_.insert(target);
    }
  }

  // Thumb code enters a stub through two instructions before it.
  [[nodiscard]] bool leads_to_stub(const Section& section, Address address) const {
    return section.role == Section::Role::stubs &&
           (program_.function_holding(address) != nullptr ||
            (image_.machine == Machine::arm && program_.function_holding(address + 4) != nullptr));
  }

  void examine(const Section& section) {
    if (disguised_.contains(&section)) {
      add(Kind::undecoded, section.name, section.bytes);
    } else if (!section.is_loaded) {
      // The one tool section that is a compressed file holds symbols.
      const bool is_disguised = (section.name != ".gnu_debugdata" && begins_as_payload(section.bytes)) ||
                                overlaps_any(image_.executable, range_of(section.bytes));
      const bool is_for_linker =
          image_.is_object && (section.name.starts_with(".rel") || section.name == ".group");
      if ((!is_for_tools(section.name) && !is_for_linker) || is_disguised)
        add(Kind::unloaded, section.name, section.bytes);
    } else if (section.role == Section::Role::code) {
      examine_code(section);
    } else if (section.name == ".rsrc" || section.name.starts_with(".note.")) {
      examine_resources(section);
    } else if (section.role == Section::Role::data) {
      examine_data(section);
    }
  }

  bool add_if_payload(const Section& section, std::string_view bytes) {
    constexpr std::size_t least_packed = 4096;
    bytes = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
    if (begins_as_payload(bytes) && substance_of(bytes) >= 64) {
      add(Kind::embedded, section.name, bytes);
    } else if (bytes.size() >= least_packed && bits_per_byte(bytes) > 7.9 && !begins_as_picture(bytes)) {
      add(Kind::packed, section.name, bytes);
    } else {
      return false;
    }
    return true;
  }

  void examine_data(const Section& section) {
    const Address end = section.address + section.bytes.size();
    for (Address start = section.address; start < end;) {
      const Address next =
          std::min({end, next_after(program_.objects(), start), program_.names().next_after(start)});
      add_if_payload(section, section.bytes.substr(start - section.address, next - start));
      start = next;
    }
  }

  // These are found by name when the program runs, so no reference shows where one starts.
  void examine_resources(const Section& section) {
    constexpr std::size_t alignment = 4;
    constexpr std::size_t largest_real_note = 4096;
    if (section.name != ".rsrc" && section.bytes.size() > largest_real_note)
      return add(Kind::embedded, section.name, section.bytes);
    for (std::size_t at = 0; at < section.bytes.size(); at += alignment) {
      if (begins_as_payload(section.bytes.substr(at)))
        return add(Kind::embedded, section.name, section.bytes.substr(at));
    }
  }

  // What lies between functions, taken together.
  void examine_code(const Section& section) {
    const Address end = section.address + section.bytes.size();
    UnreadPart rest{.section = section.name.substr(0, 256)};
    Sha256 hasher;
    const auto add_gap = [&](Address from, Address to) {
      if (from < to) from += go_build_id_size(section.bytes.substr(from - section.address));
      if (from < to)
        from = program_.scanners().scanner().skip_padding(from, to, image_.machine == Machine::arm);
      if (from >= to) return;
      const std::string_view bytes =
          without_zeros_around(section.bytes.substr(from - section.address, to - from));
      if (add_if_payload(section, bytes)) return;
      if (rest.size == 0) rest.file_offset = range_of(bytes).offset;
      rest.size += bytes.size();
      hasher.update(bytes);
    };
    Address covered = section.address;
    for (const Function& function :
         all_within(program_.code().functions, section.address, end, &Function::start)) {
      add_gap(covered, function.start);
      covered = std::max(covered, function.end);
    }
    add_gap(covered, end);
    if (rest.size == 0) return;
    rest.kind = rest.size >= 256 && rest.size > section.bytes.size() / 4 ? Kind::undecoded : Kind::leftover;
    rest.digest = hasher.finish();
    parts_.push_back(std::move(rest));
  }

  void examine_between_sections() {
    std::vector<FileRange> known = image_.tables;
    known.insert(known.end(), image_.opaque.begin(), image_.opaque.end());
    for (const Section& section : image_.sections)
      known.push_back({section.file_offset, section.bytes.size()});
    std::ranges::sort(known, {}, &FileRange::offset);
    std::uint64_t covered = 0;
    for (const FileRange& range : known) {
      const std::uint64_t size = clamp(image_.file, range.offset, range.size).size();
      if (size == 0) continue;
      if (covered < range.offset) examine_stretch(image_.file.substr(covered, range.offset - covered));
      covered = std::max(covered, range.offset + size);
    }
    add(Kind::overlay, "", without_zeros_around(image_.file.substr(covered)));
  }

  // Tools that edit a linked file leave fill and stale tables behind, though not among its code.
  void examine_stretch(std::string_view bytes) {
    constexpr std::size_t most_in_fill = 16;
    constexpr std::size_t most_in_stale_table = 2048;
    bytes = without_zeros_around(bytes);
    const std::size_t substance = substance_of(bytes);
    if (substance <= most_in_fill) return;
    const bool may_run = overlaps_any(image_.executable, range_of(bytes));
    add(may_run || substance > most_in_stale_table || begins_as_payload(bytes) ? Kind::overlay
                                                                               : Kind::leftover,
        "", bytes);
  }

  const Program& program_;
  const Image& image_;
  std::set<const Section*> disguised_;
  std::vector<UnreadPart> parts_;
};

}  // namespace

std::vector<UnreadPart> find_unread_parts(const Program& program) {
  return Finder(program).run();
}

}  // namespace rea::native
