#include "workers/content/build_stamps.h"

#include <algorithm>
#include <cstdint>
#include <stdexcept>

namespace rea::content {
namespace {

using namespace std::string_view_literals;

// No stamp has room to hide more than a few instructions.
constexpr std::uint64_t largest_stamp = 256;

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
  if (size <= largest_stamp) found.stamps.push_back({offset, file.slice(offset, size).size(), noise});
}

void read_elf_notes(BuildStamps& found, const Reader& file, std::uint64_t at, std::uint64_t size) {
  constexpr std::uint64_t gnu_build_id = 3;
  constexpr std::uint64_t go_build_id = 4;
  const auto aligned = [](std::uint64_t length) { return (length + 3) & ~std::uint64_t{3}; };
  for (const std::uint64_t end = at + file.slice(at, size).size(); at + 12 <= end;) {
    const std::uint64_t value = at + 12 + aligned(file.number(at, 4));
    const std::uint64_t length = file.number(at + 4, 4);
    const std::uint64_t type = file.number(at + 8, 4);
    if ((type == gnu_build_id && file.has(at + 12, "GNU\0"sv)) ||
        (type == go_build_id && file.has(at + 12, "Go\0"sv))) {
      return add(found, file, value, length, Noise::build_id);
    }
    at = value + aligned(length);
  }
}

void read_elf(BuildStamps& found, std::string_view bytes) {
  constexpr std::uint64_t load_segment = 1;
  constexpr std::uint64_t note_segment = 4;
  constexpr std::uint64_t most_note_segments = 8;
  const Reader file{bytes, bytes.at(5) == 2};
  const unsigned word = bytes.at(4) == 2 ? 8 : 4;
  const std::uint64_t segments = file.number(24 + word, word);
  const std::uint64_t sections = file.number(24 + 2 * word, word);
  const auto header_field = [&](unsigned index) { return file.number(30 + 3 * word + 2 * index, 2); };

  std::uint64_t end_of_loaded = 0;
  for (std::uint64_t index = 0, notes = 0; index < header_field(1); ++index) {
    const std::uint64_t at = segments + index * header_field(0);
    const std::uint64_t offset = file.number(at + word, word);
    const std::uint64_t size = file.slice(offset, file.number(at + 4 * word, word)).size();
    if (file.number(at, 4) == load_segment) end_of_loaded = std::max(end_of_loaded, offset + size);
    if (file.number(at, 4) == note_segment && ++notes <= most_note_segments)
      read_elf_notes(found, file, offset, size);
  }

  // The loader ignores section headers, so they may lie: trust them only about bytes it never maps.
  const auto section_offset = [&](std::uint64_t index) {
    return file.number(sections + index * header_field(2) + 8 + 2 * word, word);
  };
  for (std::string_view wanted : {".gnu_debuglink\0"sv, ".gnu_debugaltlink\0"sv}) {
    for (std::uint64_t index = 0; index < header_field(3); ++index) {
      const std::uint64_t at = sections + index * header_field(2);
      if (!file.has(section_offset(header_field(4)) + file.number(at, 4), wanted)) continue;
      if (section_offset(index) >= end_of_loaded) {
        add(found, file, section_offset(index), file.number(at + 8 + 3 * word, word), Noise::debug_link);
      }
      break;
    }
  }
}

void read_pe_debug_directory(BuildStamps& found, const Reader& file, std::uint64_t at, std::uint64_t size) {
  constexpr std::uint64_t entry_size = 28;
  constexpr std::uint64_t code_view = 2;
  constexpr std::uint64_t reproducible = 16;
  for (const std::uint64_t end = at + std::min(size, 8 * entry_size); at + entry_size <= end;
       at += entry_size) {
    add(found, file, at + 4, 4, Noise::timestamp);
    const std::uint64_t type = file.number(at + 12, 4);
    const std::uint64_t data = file.number(at + 24, 4);
    if (type == code_view && file.has(data, "RSDS")) add(found, file, data + 4, 20, Noise::build_id);
    if (type == reproducible && file.number(at + 16, 4) == 36)
      add(found, file, data + 4, 32, Noise::build_id);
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

  std::uint64_t end_of_loaded = 0;
  for (std::uint64_t index = 0; index < std::min<std::uint64_t>(file.number(header + 6, 2), 96); ++index) {
    const std::uint64_t at = optional + file.number(header + 20, 2) + 40 * index;
    const std::uint64_t address = file.number(at + 12, 4);
    const std::uint64_t size = file.number(at + 16, 4);
    const std::uint64_t offset = file.number(at + 20, 4);
    end_of_loaded = std::max(end_of_loaded, offset + size);
    if (const std::uint64_t exports = file.number(directory(0), 4); exports - address < size) {
      add(found, file, offset + exports - address + 4, 4, Noise::timestamp);
    }
    if (const std::uint64_t debug = file.number(directory(6), 4); debug - address < size) {
      read_pe_debug_directory(found, file, offset + debug - address, file.number(directory(6) + 4, 4));
    }
  }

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
  for (std::uint64_t index = 0; index < blobs.number(8, 4); ++index) {
    if (index == 32) throw std::out_of_range("too many blobs");
    const std::uint64_t at = blobs.number(16 + 8 * index, 4);
    const std::uint64_t magic = blobs.number(at, 4);
    const std::string_view body = blobs.slice(at, blobs.number(at + 4, 4)).substr(8);
    if (magic == wrapped_pkcs7) {
      if (!body.empty()) found.signatures.push_back(body);
    } else if (magic == code_directory) {
      const std::string_view identifier = signature.substr(at + blobs.number(at + 20, 4));
      found.signing_terms += blobs.slice(at + 12, 4);  // flags, such as the hardened runtime
      found.signing_terms += identifier.substr(0, identifier.find('\0'));
    } else {
      found.signing_terms += body;
      if (magic == entitlements) found.entitlements = body;
    }
  }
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
  for (std::uint64_t left = std::min<std::uint64_t>(file.number(start + 16, 4), 4096); left > 0; --left) {
    const std::uint64_t command = file.number(at, 4);
    if (command == uuid) add(found, file, at + 8, 16, Noise::build_id);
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
  const Reader file{bytes, true};
  for (std::uint64_t index = 0; index < file.number(4, 4); ++index) {
    read_mach_o(found, bytes, file.number(16 + 20 * index, 4), file.number(20 + 20 * index, 4));
  }
}

bool is_pe(std::string_view bytes) {
  const Reader file{bytes};
  return bytes.size() >= 0x40 && bytes.starts_with("MZ") && file.has(file.number(0x3c, 4), "PE\0\0"sv);
}

// A Java class has the same magic, followed by a version of 45 or more.
bool is_fat(std::string_view bytes) {
  return bytes.size() >= 8 && bytes.starts_with("\xca\xfe\xba\xbe") && Reader{bytes, true}.number(4, 4) < 45;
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
      read_elf(found, bytes);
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
