#include "workers/native/strings.h"

#include <algorithm>

#include "ipc/shared/text.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

constexpr std::size_t shortest_run = 4;
constexpr std::size_t literals_reserved = 1 << 14;

bool is_printable_ascii(std::uint64_t code) {
  return (code >= 0x20 && code < 0x7f) || code == '\t' || code == '\n' || code == '\r' || code == 0x1b;
}

// Past the end, one that is neither text nor its terminator.
char32_t utf16_unit(std::string_view bytes, std::size_t position) {
  if (position + 2 > bytes.size()) return 1;
  return static_cast<std::uint8_t>(bytes[position]) | static_cast<std::uint8_t>(bytes[position + 1]) << 8;
}

class StringFinder {
 public:
  StringFinder(const Image& image, std::span<const Edge> edges, std::span<const CountedString> counted)
      : image_(image), counted_(counted) {
    for (const Edge& edge : edges) {
      const bool is_start = edge.kind == ReferenceKind::address || edge.kind == ReferenceKind::pointer;
      if (is_start && (starts_.empty() || starts_.back() != edge.target)) starts_.push_back(edge.target);
    }
  }

  Strings find() {
    found_.literals.reserve(literals_reserved);
    for (const Section& section : image_.sections) {
      if (section.is_loaded && (section.role == Section::Role::data || !image_.has_section_table))
        scan(section);
    }
    return std::move(found_);
  }

 private:
  void scan(const Section& section) {
    const std::string_view bytes = section.bytes;
    auto pointer = std::partition_point(image_.pointers.begin(), image_.pointers.end(),
                                        [&](const Pointer& each) { return each.at < section.address; });
    next_start_ = std::lower_bound(starts_.begin(), starts_.end(), section.address);
    // A relocated word can look like text. Guessed pointers are no proof that it is not, but in Go no text is
    // followed by the zeros that they end with, and none holds the ones that a kernel's end with.
    if (image_.has_fixed_addresses && image_.format == Format::elf && !image_.is_object &&
        image_.go.start == 0 && section.address >> 63 == 0)
      pointer = image_.pointers.end();
    std::size_t position = 0;
    for (; pointer != image_.pointers.end() && pointer->at - section.address < bytes.size(); ++pointer) {
      const std::size_t word = pointer->at - section.address;
      position = std::max<std::size_t>(scan_between(section, position, word), word + image_.word_size);
    }
    scan_between(section, position, bytes.size());
  }

  // Returns where it stopped, which a UTF-16 string can put past `limit`.
  std::size_t scan_between(const Section& section, std::size_t position, std::size_t limit) {
    const std::string_view bytes = section.bytes.substr(0, limit);
    while (position < limit) {
      const std::size_t end = end_of_text(bytes, position);
      const std::size_t wide_end = end == position + 1 ? add_utf16(section, position) : 0;
      if (wide_end == 0 && end > position) add_utf8(section, position, end);
      position = std::max({end, wide_end, position + 1});
    }
    return position;
  }

  void add_utf8(const Section& section, std::size_t start, std::size_t end) {
    const Address run_end = section.address + end;
    while (next_start_ != starts_.end() && *next_start_ < section.address + start) ++next_start_;
    if (!counted_.empty() && add_packed(section, start, end)) return;
    // The kernel's messages begin with \1 and their level.
    if (start > 0 && section.bytes[start - 1] == '\1' && end - start > shortest_run &&
        section.bytes[start] >= '0' && section.bytes[start] <= '7' && next_start_ != starts_.begin() &&
        next_start_[-1] == section.address + start - 1) {
      --start;
      --next_start_;
    }
    auto next = next_start_;
    if (end - start < shortest_run && (next == starts_.end() || *next >= run_end)) return;
    const bool is_terminated = end < section.bytes.size() && section.bytes[end] == '\0';
    std::uint64_t tail_bytes_left = 16 * (end - start) + 4096;  // else many tails would be quadratic
    for (Address address = section.address + start; address < run_end;) {
      const bool is_referenced = next != starts_.end() && *next == address;
      if (is_referenced) ++next;
      const Address following = next != starts_.end() ? *next : ~Address{0};
      const std::size_t size = run_end - address;
      if (size > tail_bytes_left) return;
      tail_bytes_left -= size;
      if (size >= shortest_run || (is_referenced && is_terminated && !section.permissions.write))
        found_.literals.push_back({address, size, section.bytes.substr(address - section.address, size)});
      address = following;
    }
  }

  // In Go's types, a name follows a byte of flags and its length, and may have a tag after it. Each of those
  // bytes may be printable.
  bool add_go_name(const Section& section, std::size_t start, std::size_t end) {
    const auto byte = [&](std::size_t at) { return read_number(section.bytes, at, 1).value_or(0xff); };
    for (std::size_t name = start; name < start + 3; ++name) {
      const std::size_t size = byte(name - 1);
      const bool has_tag = (byte(name - 2) & 2) != 0;
      if (byte(name - 2) >= 16 || size == 0 || name + size > end || (!has_tag && end - (name + size) > 4))
        continue;
      const auto add = [&](std::size_t at, std::size_t length) {
        if (length >= shortest_run)
          found_.literals.push_back({section.address + at, length, section.bytes.substr(at, length)});
      };
      add(name, size);
      if (has_tag && name + size < end) add(name + size + 1, end - (name + size + 1));
      return true;
    }
    return false;
  }

  // Cuts a run by the lengths that are known, and elsewhere by references. False if it is a string of C's.
  bool add_packed(const Section& section, std::size_t start, std::size_t end) {
    const Address run_start = section.address + start;
    const Address run_end = section.address + end;
    // Names of functions and files: a list of their own has the former.
    if (run_start - image_.go.start < image_.go.end - image_.go.start) return true;
    auto next = next_start_;
    auto counted = std::ranges::lower_bound(counted_, run_start, {}, &CountedString::address);
    const auto next_cut = [&] {
      return std::min({run_end, next != starts_.end() ? *next : run_end,
                       counted != counted_.end() ? counted->address : run_end});
    };
    const bool is_between_zeros =
        image_.read(run_end, 1) == 0 && (start == 0 || section.bytes[start - 1] == '\0');
    const bool is_go = image_.go.start != 0;
    if (is_go && next_cut() == run_end && add_go_name(section, start, end)) return true;
    std::uint64_t bytes_left = 16 * (end - start) + 4096;  // else many tails would be quadratic
    Address covered = run_start;
    for (Address address = run_start; address < run_end;) {
      const bool is_referenced = next != starts_.end() && *next == address;
      if (is_referenced) ++next;
      std::optional<std::uint64_t> stated;  // the greatest
      for (; counted != counted_.end() && counted->address == address; ++counted) stated = counted->size;
      const Address cut = next_cut();
      // The number beside such a string may be anything, such as a line's.
      if (address == run_start && cut == run_end && is_between_zeros && !is_go && stated != 0) return false;
      const std::uint64_t size = std::min(stated.value_or(cut - address), run_end - address);
      const bool is_whole =
          stated || size >= shortest_run ||
          (is_referenced && (cut < run_end || (is_between_zeros && !is_go)) && !section.permissions.write);
      if (size > 0 && is_whole && (stated || is_referenced || address >= covered) && size <= bytes_left) {
        found_.literals.push_back({address, size, section.bytes.substr(address - section.address, size)});
        bytes_left -= size;
      }
      covered = std::max(covered, address + std::max<std::uint64_t>(size, 1));
      address = std::min(cut, covered);
    }
    return true;
  }

  // Returns where it ends, or 0 if there is none. Tables of numbers pass for most scripts, so the
  // text must be terminated and at least half ASCII.
  std::size_t add_utf16(const Section& section, std::size_t start) {
    if ((section.address + start) % 2 != 0 || section.address + start < not_wide_before_) return 0;
    // Spares compressed data the loop: any string that it accepts has ASCII among its first nine units.
    if (section.bytes.substr(start, 18).find('\0') == std::string_view::npos) return 0;
    std::size_t ascii = 0;
    std::size_t position = start;
    for (;; position += 2) {
      const char32_t unit = utf16_unit(section.bytes, position);
      if (!is_printable_ascii(unit) && (unit < 0xa0 || unit >= 0xd800)) break;
      ascii += unit < 0x80 ? 1 : 0;
      if (position - start >= 16 && ascii * 4 < position - start) break;
    }
    const std::size_t length = (position - start) / 2;
    if (length < shortest_run || ascii < 3 || ascii * 2 <= length ||
        utf16_unit(section.bytes, position) != 0) {
      if (length > 64) not_wide_before_ = section.address + position;
      return 0;
    }
    // "r", "w", "a", "x" in a row are the bytes of L"rwax". Only the references tell them apart.
    const auto inner_starts = std::lower_bound(starts_.begin(), starts_.end(), section.address + position) -
                              std::upper_bound(starts_.begin(), starts_.end(), section.address + start);
    if (static_cast<std::size_t>(inner_starts) * 2 >= length) {
      if (length > 64) not_wide_before_ = section.address + position;
      return 0;
    }
    std::string& text = found_.decoded.emplace_back();
    for (std::size_t at = start; at < position; at += 2) append_utf8(text, utf16_unit(section.bytes, at));
    found_.literals.push_back({section.address + start, position - start, text});
    return position;
  }

  const Image& image_;
  std::span<const CountedString> counted_;  // none unless strings are packed
  std::vector<Address> starts_;
  std::vector<Address>::const_iterator next_start_;  // the first that the scan has not passed
  Address not_wide_before_ = 0;  // the end of a long run that failed, which need not be read again
  Strings found_;
};

}  // namespace

std::size_t end_of_text(std::string_view bytes, std::size_t position) {
  while (position < bytes.size()) {
    const auto first = static_cast<std::uint8_t>(bytes[position]);
    std::size_t next = position;
    if (is_printable_ascii(first)) {
      ++next;
    } else if (first < 0xc2 || position + 1 == bytes.size() || (bytes[position + 1] & 0xc0) != 0x80 ||
               next_code_point(bytes, next) < 0xa0 || next == position + 1) {
      break;
    }
    position = next;
  }
  return position;
}

bool packs_strings(const Image& image) {
  // Rust's library names its source files when it panics: under /rustc/, /usr/src/rustc-1.63.0 or /rustlib/.
  const auto is_packed = [&](const Section& section) {
    if (section.role != Section::Role::data && image.has_section_table) return false;
    for (std::size_t at = 0; (at = section.bytes.find("/rust", at)) != std::string_view::npos; ++at) {
      if (section.bytes.substr(at, 128).find("/library/core/src/") != std::string_view::npos ||
          section.bytes.substr(at).starts_with("/rustc/"))
        return true;
    }
    return section.bytes.starts_with("\xff Go buildinf:");
  };
  return image.go.start != 0 || std::ranges::any_of(image.sections, is_packed);
}

Strings find_strings(const Image& image, std::span<const Edge> edges,
                     std::span<const CountedString> counted) {
  return StringFinder(image, edges, counted).find();
}

}  // namespace rea::native
