// What the Go and Rust toolchains leave in a program about its parts.

#include <libdeflate.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <set>

#include "ipc/shared/words.h"
#include "workers/content/components/claims.h"
#include "workers/content/components/document.h"
#include "workers/content/pattern.h"
#include "workers/macho/universal_header.h"
#include "workers/streams/bytes.h"

namespace rea::content::components {
namespace {

using namespace std::string_view_literals;

template <class Visit>
void each_occurrence(std::string_view bytes, std::string_view needle, Visit visit) {
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const void* found = memmem(bytes.data() + at, bytes.size() - at, needle.data(), needle.size());
    if (found == nullptr) return;
    at = static_cast<std::size_t>(static_cast<const char*>(found) - bytes.data());
    visit(at);
  }
}

// Reading outside the file is Damage.
struct ElfImage {
  std::string_view bytes;

  [[nodiscard]] bool is_wide() const { return has_at(bytes, 4, "\2"); }

  template <class Number>
  [[nodiscard]] std::uint64_t number(std::uint64_t offset) const {
    return has_at(bytes, 5, "\2") ? big_endian<Number>(bytes, offset) : little_endian<Number>(bytes, offset);
  }
  // An address or a size, from where it stands in each class.
  [[nodiscard]] std::uint64_t word(std::uint64_t base, std::uint64_t narrow, std::uint64_t wide) const {
    return is_wide() ? number<std::uint64_t>(base + wide) : number<std::uint32_t>(base + narrow);
  }
  [[nodiscard]] std::uint64_t half(std::uint64_t narrow) const {
    return number<std::uint16_t>(narrow + (is_wide() ? 12 : 0));
  }

  [[nodiscard]] std::uint64_t offset_of(std::uint64_t address) const {
    for (std::uint64_t index = 0; index < half(44); ++index) {
      const std::uint64_t segment = word(0, 28, 32) + index * half(42);
      const std::uint64_t within = address - word(segment, 8, 16);
      if (number<std::uint32_t>(segment) == 1 && within < word(segment, 16, 32))
        return word(segment, 4, 8) + within;
    }
    throw_truncated();
  }

  [[nodiscard]] std::string_view section(std::string_view name) const {
    const auto header = [&](std::uint64_t index) { return word(0, 32, 40) + index * half(46); };
    for (std::uint64_t index = 0; index < half(48); ++index) {
      if (has_at(bytes, word(header(half(50)), 16, 24) + number<std::uint32_t>(header(index)), name))
        return field(bytes, word(header(index), 16, 24), word(header(index), 20, 32));
    }
    return {};
  }
};

// Since Go 1.18 the version follows the header. Before, the header has the address of a string.
std::string_view go_version_at(std::string_view bytes, std::size_t header) try {
  if ((field(bytes, header + 15, 1)[0] & 2) != 0)
    return field(bytes, header + 33, static_cast<unsigned char>(field(bytes, header + 32, 1)[0]));
  if (!bytes.starts_with("\177ELF")) return {};
  const ElfImage elf{bytes};
  const std::uint64_t string = elf.offset_of(elf.word(header, 16, 16));
  return field(bytes, elf.offset_of(elf.word(string, 0, 0)), elf.word(string, 4, 8));
} catch (const Damage&) {
  return {};
}

// The runtime's own version is a string like any other. Empty if the program has several such.
std::string only_go_release(std::string_view bytes) {
  static const Pattern release(R"(go(1\.\d\d?\.\d\d?)(?:\D|$))");
  std::set<std::string> versions;
  each_occurrence(bytes, "go1.", [&](std::size_t at) {
    std::string_view text = bytes.substr(at, 16);
    if (std::string version; versions.size() < 2 && release.take(text, &version)) versions.insert(version);
  });
  return versions.size() == 1 ? *versions.begin() : "";
}

// Lines of a keyword, a path and a version. "=>" replaces the module of the line before.
void add_go_modules(Statement& program, std::string_view text) {
  const std::size_t first = program.claims.size();
  while (!text.empty()) {
    std::string_view line = take_line(text);
    const std::string_view keyword = take_word(line);
    const std::string_view path = take_word(line);
    std::string_view version = take_word(line);
    if (version == "(devel)") version = {};
    if (keyword == "=>" && program.claims.size() > first) {
      if (!version.empty()) program.claims.back().name = path;
      program.claims.back().version = version;
    } else if ((keyword == "mod" || keyword == "dep") && path != "command-line-arguments") {
      program.add("golang", path, version, Witness::go_build_info).is_own = keyword == "mod";
    }
  }
}

// The zlib stream of cargo-auditable, and perhaps what follows it. Empty if there is none.
std::string_view audit_section(std::string_view bytes) try {
  constexpr std::string_view name = ".dep-v0\0"sv;
  if (bytes.starts_with("\177ELF")) return ElfImage{bytes}.section(name);
  if (bytes.starts_with("\0asm"sv)) {
    const std::size_t at = bytes.rfind("\7.dep-v0");
    return at == std::string_view::npos ? "" : bytes.substr(at + name.size());
  }
  if (bytes.starts_with("MZ")) {
    const std::uint64_t header = le32(bytes, 0x3c);
    for (std::uint64_t index = 0; index < le16(bytes, header + 6); ++index) {
      const std::uint64_t section = header + 24 + le16(bytes, header + 20) + index * 40;
      if (has_at(bytes, section, name))
        return field(bytes, le32(bytes, section + 20), le32(bytes, section + 16));
    }
    return {};
  }
  const std::size_t section = bytes.substr(0, le32(bytes, 20) + std::size_t{32}).find(name);
  if (section == std::string_view::npos) return {};
  const bool is_wide = le32(bytes, 0) == 0xfeedfacf;
  return field(bytes, le32(bytes, section + (is_wide ? 48 : 40)), le32(bytes, section + (is_wide ? 40 : 36)));
} catch (const Damage&) {
  return {};  // it only begins like a program
}

void add_audited_crates(Statement& program, std::string_view packed) {
  const Buffer text(8 << 20);
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  std::size_t used = 0;
  std::size_t size = 0;
  if (libdeflate_zlib_decompress_ex(decompressor.get(), packed.data(), packed.size(), text.data(),
                                    text.size(), &used, &size) != LIBDEFLATE_SUCCESS)
    throw MalformedSource("its list of crates is damaged or over 8 MiB");
  const Document audit = Document::of_json({text.data(), size});
  for (const Document& crate : audit["packages"]) {
    // These ran during the build, and are not in the program.
    const bool is_tool = crate["kind"].text == "build";
    Claim& claim = program.add("cargo", crate["name"].text, crate["version"].text,
                               is_tool ? Witness::lock_file : Witness::cargo_auditable);
    claim.is_development = is_tool;
    claim.is_own = crate["root"].is_true();
  }
}

// The places of panics name the crates that can panic, which is most of them.
void add_crates_in_paths(Statement& program) {
  static const Pattern crate(
      R"((?:registry(?:[/\\]src[/\\][\w.-]+)?|/rust/deps|vendor)[/\\]([A-Za-z][\w-]*?)-(\d+\.\d+\.\d+(?:[-+][\w.+-]+)?))"
      R"([/\\][\w./\\-]*\.rs)");
  std::set<std::pair<std::string, std::string>> crates;
  for (const std::string_view start : {"registry", "/rust/deps", "vendor"}) {
    each_occurrence(program.text, start, [&](std::size_t at) {
      std::string_view path = program.text.substr(at, 300);
      std::pair<std::string, std::string> found;
      if (crate.take(path, &found.first, &found.second) && crates.insert(found).second)
        program.add("cargo", found.first, found.second, Witness::source_path);
    });
  }
}

}  // namespace

void read_go_program(Statement& program) {
  static const Pattern release(R"(^go(\d+(?:\.\d+)*(?:(?:rc|beta)\d+)?))");
  constexpr std::string_view modules_start =
      "\x30\x77\xaf\x0c\x92\x74\x08\x02\x41\xe1\xc1\x07\xe6\xd6\x18\xe6path\t";
  constexpr std::string_view modules_end =
      "\xf9\x32\x43\x31\x86\x18\x20\x72\x00\x82\x42\x10\x41\x16\xd8\xf2"sv;
  // One for each slice, and for each program that this one embeds.
  constexpr int most_headers = 64;
  const std::string_view bytes = program.text;
  int headers = 0;
  each_occurrence(bytes, "\xff Go buildinf:", [&](std::size_t at) {
    // A program that reads this header has the same bytes as a string.
    if (!has_at(bytes, at + 14, "\4") && !has_at(bytes, at + 14, "\10")) return;
    if (++headers > most_headers) throw MalformedSource("it has too many headers of Go's");
    std::string version;
    if (release.is_in(go_version_at(bytes, at), &version))
      program.add("golang", "stdlib", version, Witness::go_build_info);
  });
  const bool has_version = !program.claims.empty();
  // The runtime keeps this list even where the header has been stripped.
  std::size_t read_up_to = 0;
  each_occurrence(bytes, modules_start, [&](std::size_t at) {
    if (at < read_up_to) return;
    read_up_to = bytes.find(modules_end, at);
    if (read_up_to == std::string_view::npos) throw MalformedSource("its list of Go modules has no end");
    add_go_modules(program, bytes.substr(at, read_up_to - at));
  });
  if (!has_version && (headers > 0 || read_up_to > 0))
    program.add("golang", "stdlib", only_go_release(bytes), Witness::go_build_info);
}

void read_rust_program(Statement& program) {
  std::vector<std::string_view> slices{program.text};
  if (const auto header = macho::UniversalHeader::read(program.text);
      header && !header->may_be_java_class()) {
    slices.clear();
    for (const macho::SliceRecord& slice : header->slices().value_or(std::vector<macho::SliceRecord>()))
      slices.push_back(
          program.text.substr(std::min<std::uint64_t>(slice.offset, program.text.size()), slice.size));
  }
  bool is_audited = false;
  for (const std::string_view slice : slices) {
    const std::string_view packed = audit_section(slice);
    if (!packed.empty()) add_audited_crates(program, packed);
    is_audited = is_audited || !packed.empty();
  }
  if (!is_audited) add_crates_in_paths(program);
}

}  // namespace rea::content::components
