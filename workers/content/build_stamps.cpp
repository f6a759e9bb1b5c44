#include "workers/content/build_stamps.h"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <utility>

#include "workers/content/pattern.h"
#include "workers/macho/universal_header.h"

namespace rea::content {
namespace {

using namespace std::string_view_literals;

// A file says where its stamps are, and could name bytes that matter so that a later release may change them
// unseen. So a stamp counts only if it has a stamp's form, and nothing else lays claim to its bytes.
struct Range {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  [[nodiscard]] bool holds(std::uint64_t place) const { return place - offset < size; }
  [[nodiscard]] bool overlaps(const Range& other) const {
    return size > 0 && other.size > 0 && (holds(other.offset) || other.holds(offset));
  }
};

bool overlaps_any(const std::vector<Range>& ranges, const Range& range) {
  return std::ranges::any_of(ranges, [&](const Range& other) { return other.overlaps(range); });
}

// Reads numbers from a file. Throws std::out_of_range beyond its end.
struct Reader {
  std::string_view bytes;
  bool is_big_endian = false;

  [[nodiscard]] std::string_view slice(std::uint64_t offset, std::uint64_t size) const {
    if (offset > bytes.size() || size > bytes.size() - offset) throw std::out_of_range("beyond the file");
    return bytes.substr(offset, size);
  }

  [[nodiscard]] std::uint64_t number(std::uint64_t offset, unsigned width) const {
    const std::string_view digits = slice(offset, width);
    std::uint64_t value = 0;
    for (unsigned index = 0; index < width; ++index) {
      value = value << 8 | static_cast<std::uint8_t>(digits[is_big_endian ? index : width - 1 - index]);
    }
    return value;
  }

  [[nodiscard]] bool has(std::uint64_t offset, std::string_view text) const {
    return offset <= bytes.size() && bytes.substr(offset).starts_with(text);
  }
};

void add(BuildStamps& found, const Reader& file, std::uint64_t offset, std::uint64_t size, Noise noise) {
  found.stamps.push_back({offset, file.slice(offset, size).size(), noise});
}

class ElfStamps {
 public:
  ElfStamps(BuildStamps& found, std::string_view bytes)
      : found_(found), file_{bytes, bytes.at(5) == 2}, word_(bytes.at(4) == 2 ? 8 : 4) {}

  void read() {
    read_segments();
    read_sections();
    for (const Range& notes : note_segments_) read_notes(notes);
    static const Pattern link(R"([\w.+~-]+\x00{1,4}\C{4})");
    static const Pattern shared_link(R"([\w.+~/-]+\.debug\x00\C{20})");
    add_debug_link(".gnu_debuglink\0"sv, link);
    add_debug_link(".gnu_debugaltlink\0"sv, shared_link);
  }

 private:
  struct Section : Range {
    std::uint64_t name = 0;  // its offset in the file
    bool is_note = false;
  };

  [[nodiscard]] std::uint64_t header_field(unsigned index) const {
    return file_.number(30 + 3 * word_ + 2 * index, 2);
  }

  void read_segments() {
    constexpr std::uint64_t load = 1;
    constexpr std::uint64_t dynamic = 2;
    constexpr std::uint64_t interpreter = 3;
    constexpr std::uint64_t note = 4;
    constexpr std::uint64_t executable = 1;
    constexpr std::uint64_t writable = 2;
    constexpr std::size_t most_note_segments = 8;
    const std::uint64_t table = file_.number(24 + word_, word_);
    claimed_ = {{0, 40 + 3 * word_}, {table, header_field(0) * header_field(1)}};
    for (std::uint64_t index = 0; index < header_field(1); ++index) {
      const std::uint64_t at = table + index * header_field(0);
      const std::uint64_t type = file_.number(at, 4);
      const std::uint64_t flags = file_.number(at + (word_ == 8 ? 4 : 24), 4);
      const std::uint64_t offset = file_.number(at + word_, word_);
      const Range range{offset, file_.slice(offset, file_.number(at + 4 * word_, word_)).size()};
      if (type == note && note_segments_.size() < most_note_segments) note_segments_.push_back(range);
      if (type == dynamic || type == interpreter) claimed_.push_back(range);
      if (type != load) continue;
      end_of_loaded_ = std::max(end_of_loaded_, offset + range.size);
      if ((flags & (executable | writable)) != 0) active_.push_back(range);
      const std::uint64_t entry = file_.number(24, word_) - file_.number(at + 2 * word_, word_);
      if (entry < range.size && file_.number(24, word_) != 0) claimed_.push_back({offset + entry, 1});
    }
  }

  void read_sections() {
    constexpr std::uint64_t note = 7;
    constexpr std::uint64_t no_bits = 8;
    const std::uint64_t table = file_.number(24 + 2 * word_, word_);
    claimed_.push_back({table, header_field(2) * header_field(3)});
    const auto offset_of = [&](std::uint64_t index) {
      return file_.number(table + index * header_field(2) + 8 + 2 * word_, word_);
    };
    for (std::uint64_t index = 0; index < header_field(3); ++index) {
      const std::uint64_t at = table + index * header_field(2);
      const std::uint64_t type = file_.number(at + 4, 4);
      if (type == no_bits) continue;
      sections_.push_back({{offset_of(index), file_.number(at + 8 + 3 * word_, word_)},
                           offset_of(header_field(4)) + file_.number(at, 4),
                           type == note});
    }
  }

  // The one section that has bytes in `range`, if nothing else has.
  [[nodiscard]] const Section* sole_owner_of(const Range& range) const {
    const auto shares = [&](const Section& section) { return section.overlaps(range); };
    if (overlaps_any(claimed_, range) || std::ranges::count_if(sections_, shares) != 1) return nullptr;
    return &*std::ranges::find_if(sections_, shares);
  }

  void read_notes(const Range& notes) {
    constexpr std::uint64_t gnu_build_id = 3;
    constexpr std::uint64_t go_build_id = 4;
    static const Pattern go_id(R"([\w/-]{1,128}\x00*)");
    const auto aligned = [](std::uint64_t length) { return (length + 3) & ~std::uint64_t{3}; };
    for (std::uint64_t at = notes.offset; at + 12 <= notes.offset + notes.size;) {
      const Range value{at + 12 + aligned(file_.number(at, 4)), file_.number(at + 4, 4)};
      const std::uint64_t type = file_.number(at + 8, 4);
      if ((type == gnu_build_id && file_.has(at + 12, "GNU\0"sv) && value.size <= 32) ||
          (type == go_build_id && file_.has(at + 12, "Go\0"sv) &&
           go_id.matches(file_.slice(value.offset, value.size)))) {
        return add_build_id(value);
      }
      at = value.offset + aligned(value.size);
    }
  }

  // Many linkers put the note in the segment of the code, and only its section tells it from that.
  void add_build_id(const Range& id) {
    const Section* owner = sole_owner_of(id);
    const bool is_apart = sections_.empty() ? !overlaps_any(active_, id) && !overlaps_any(claimed_, id)
                                            : owner != nullptr && owner->is_note && owner->holds(id.offset) &&
                                                  owner->holds(id.offset + id.size - 1);
    if (is_apart) add(found_, file_, id.offset, id.size, Noise::build_id);
  }

  // The loader ignores section headers, so they may lie: trust them only about bytes it never maps.
  void add_debug_link(std::string_view name, const Pattern& form) {
    constexpr std::uint64_t longest = 256;
    const auto link = std::ranges::find_if(
        sections_, [&](const Section& section) { return file_.has(section.name, name); });
    if (link != sections_.end() && link->offset >= end_of_loaded_ && link->size <= longest &&
        sole_owner_of(*link) != nullptr && form.matches(file_.slice(link->offset, link->size))) {
      add(found_, file_, link->offset, link->size, Noise::debug_link);
    }
  }

  BuildStamps& found_;
  Reader file_;
  unsigned word_;
  std::uint64_t end_of_loaded_ = 0;
  std::vector<Range> claimed_;  // by headers, the loader's own segments and the entry point
  std::vector<Range> active_;   // code and variables
  std::vector<Range> note_segments_;
  std::vector<Section> sections_;
};

// `claimed` holds the bytes in which no stamp can lie.
void read_pe_debug_directory(BuildStamps& found, const Reader& file, const Range& directory,
                             const std::vector<Range>& claimed) {
  constexpr std::uint64_t entry_size = 28;
  constexpr std::uint64_t code_view = 2;
  constexpr std::uint64_t reproducible = 16;
  const std::uint64_t end = directory.offset + std::min(directory.size, 8 * entry_size);
  for (std::uint64_t at = directory.offset; at + entry_size <= end; at += entry_size) {
    if (file.number(at, 4) != 0 || overlaps_any(claimed, {at, entry_size})) return;
    add(found, file, at + 4, 4, Noise::timestamp);
    const std::uint64_t type = file.number(at + 12, 4);
    const Range data{file.number(at + 24, 4), file.number(at + 16, 4)};
    if (overlaps_any(claimed, data) || data.overlaps(directory)) continue;
    if (type == code_view && data.size > 24 && file.has(data.offset, "RSDS"))
      add(found, file, data.offset + 4, 20, Noise::build_id);
    if (type == reproducible && data.size == 36 && file.number(data.offset, 4) == 32)
      add(found, file, data.offset + 4, 32, Noise::build_id);
  }
}

void read_pe(BuildStamps& found, std::string_view bytes) {
  const Reader file{bytes};
  const std::uint64_t header = file.number(0x3c, 4);
  const std::uint64_t optional = header + 24;
  const std::uint64_t directories = optional + (file.number(optional, 2) == 0x20b ? 112 : 96);
  const auto directory = [&](std::uint64_t index) { return directories + 8 * index; };
  add(found, file, header + 8, 4, Noise::timestamp);
  add(found, file, optional + 64, 4, Noise::checksum);
  if (file.number(directories - 4, 4) < 7) return;

  constexpr std::uint64_t executable_or_writable = 0xa0000000;
  const std::uint64_t table = optional + file.number(header + 20, 2);
  const std::uint64_t count = file.number(header + 6, 2);
  std::uint64_t end_of_loaded = 0;
  std::vector<Range> claimed{{0, table + 40 * count}};
  Range exports;
  Range debug;
  for (std::uint64_t at = table; at < table + 40 * count; at += 40) {
    const Range stored{file.number(at + 20, 4), file.number(at + 16, 4)};
    const auto locate = [&](Range& range, std::uint64_t index) {
      const std::uint64_t within = file.number(directory(index), 4) - file.number(at + 12, 4);
      if (within < stored.size) range = {stored.offset + within, file.number(directory(index) + 4, 4)};
    };
    end_of_loaded = std::max(end_of_loaded, stored.offset + stored.size);
    if ((file.number(at + 36, 4) & executable_or_writable) != 0) claimed.push_back(stored);
    locate(exports, 0);
    locate(debug, 6);
  }
  if (exports.size >= 40 && !overlaps_any(claimed, {exports.offset, 40}) &&
      file.number(exports.offset, 4) == 0)
    add(found, file, exports.offset + 4, 4, Noise::timestamp);
  claimed.push_back(exports);
  read_pe_debug_directory(found, file, debug, claimed);

  const std::uint64_t certificates = file.number(directory(4), 4);
  const std::uint64_t size = file.number(directory(4) + 4, 4);
  if (size > 8 && certificates >= end_of_loaded && certificates + size == bytes.size()) {
    add(found, file, directory(4) + 4, 4, Noise::signature);
    found.signatures.push_back(file.slice(certificates + 8, size - 8));
    found.unsigned_size = certificates;
  }
}

void read_code_signature(BuildStamps& found, std::string_view signature) {
  constexpr std::uint64_t code_directory = 0xfade0c02;
  constexpr std::uint64_t entitlements = 0xfade7171;
  constexpr std::uint64_t wrapped_pkcs7 = 0xfade0b01;
  const Reader blobs{signature, true};
  std::string slack(signature);
  slack.replace(0, 12 + 8 * blobs.number(8, 4), blobs.slice(0, 12 + 8 * blobs.number(8, 4)).size(), '\0');
  for (std::uint64_t index = 0; index < blobs.number(8, 4); ++index) {
    if (index == 32) throw std::out_of_range("too many blobs");
    const std::uint64_t at = blobs.number(16 + 8 * index, 4);
    const std::uint64_t magic = blobs.number(at, 4);
    const std::string_view body = blobs.slice(at, blobs.number(at + 4, 4)).substr(8);
    slack.replace(at, 8 + body.size(), 8 + body.size(), '\0');
    if (magic == wrapped_pkcs7) {
      if (!body.empty()) found.signatures.push_back(body);
    } else if (magic == code_directory) {
      // All but its digests: the size, flags such as the hardened runtime, the identifier and the team.
      const std::uint64_t digest_size = blobs.number(at + 36, 1);
      const std::uint64_t code_digests = blobs.number(at + 16, 4);
      const std::string_view directory = blobs.slice(at, 8 + body.size());
      found.signing_terms += directory.substr(0, code_digests - digest_size * blobs.number(at + 24, 4));
      found.signing_terms += directory.substr(code_digests + digest_size * blobs.number(at + 28, 4));
    } else {
      found.signing_terms += body;
      if (magic == entitlements) found.entitlements = body;
    }
  }
  std::erase(slack, '\0');
  found.signing_terms += slack;
}

// The signature of a slice within a fat file is a stamp like any other; a thin file's may change
// its size.
void read_mach_o(BuildStamps& found, std::string_view bytes, std::uint64_t start, std::uint64_t size) {
  constexpr std::uint64_t uuid = 0x1b;
  constexpr std::uint64_t code_signature = 0x1d;
  constexpr std::uint64_t segment_64 = 0x19;
  const Reader file{bytes};
  if (!file.has(start + 1, "\xfa\xed\xfe")) return;
  std::uint64_t at = start + (file.has(start, "\xcf") ? 32 : 28);
  std::uint64_t end_of_loaded = 0;
  std::uint64_t link_edit = 0;
  bool has_uuid = false;
  for (std::uint64_t left = std::min<std::uint64_t>(file.number(start + 16, 4), 4096); left > 0; --left) {
    const std::uint64_t command = file.number(at, 4);
    if (command == uuid && file.number(at + 4, 4) == 24 && !std::exchange(has_uuid, true))
      add(found, file, at + 8, 16, Noise::build_id);
    if (command == segment_64 && file.has(at + 8, "__LINKEDIT\0"sv) && file.number(at + 60, 4) == 1) {
      link_edit = at;
    } else if (command == segment_64) {
      end_of_loaded = std::max(end_of_loaded, file.number(at + 40, 8) + file.number(at + 48, 8));
    }
    if (command == code_signature) {
      const std::uint64_t offset = file.number(at + 8, 4);
      const std::string_view signature = file.slice(start + offset, file.number(at + 12, 4));
      read_code_signature(found, signature);
      if (link_edit == 0 || offset < end_of_loaded || offset + signature.size() != size) return;
      if (start > 0) return found.stamps.push_back({start + offset, signature.size(), Noise::signature});
      for (const std::uint64_t length : {at + 12, link_edit + 32, link_edit + 48}) {
        add(found, file, length, 4, Noise::signature);
      }
      found.unsigned_size = offset;
      return;
    }
    at += file.number(at + 4, 4);
  }
}

void read_fat(BuildStamps& found, std::string_view bytes) {
  const auto header = macho::UniversalHeader::read(bytes);
  const auto slices = header ? header->slices() : std::nullopt;
  if (!slices) return;
  for (const macho::SliceRecord& slice : *slices) read_mach_o(found, bytes, slice.offset, slice.size);
}

bool is_pe(std::string_view bytes) {
  const Reader file{bytes};
  return bytes.size() >= 0x40 && bytes.starts_with("MZ") && file.has(file.number(0x3c, 4), "PE\0\0"sv);
}

// The other forms of the header are compared as data.
bool is_fat(std::string_view bytes) {
  const auto header = macho::UniversalHeader::read(bytes);
  return header && !header->is_wide && !header->is_little_endian && !header->may_be_java_class();
}

}  // namespace

bool is_executable(std::string_view bytes) {
  return bytes.starts_with("\177ELF") || is_pe(bytes) || is_fat(bytes) ||
         bytes.starts_with("\xcf\xfa\xed\xfe") || bytes.starts_with("\xce\xfa\xed\xfe");
}

BuildStamps find_build_stamps(std::string_view bytes) {
  BuildStamps found{.unsigned_size = bytes.size()};
  try {
    if (bytes.starts_with("\177ELF")) {
      ElfStamps(found, bytes).read();
    } else if (is_pe(bytes)) {
      read_pe(found, bytes);
    } else if (is_fat(bytes)) {
      read_fat(found, bytes);
    } else {
      read_mach_o(found, bytes, 0, bytes.size());
    }
  } catch (const std::out_of_range&) {
    return {.unsigned_size = bytes.size()};
  }
  std::erase_if(found.stamps,
                [&](const Stamp& stamp) { return stamp.offset + stamp.size > found.unsigned_size; });
  return found;
}

}  // namespace rea::content
