#include "workers/native/image.h"

#include <algorithm>

#include "workers/native/sorted.h"

namespace rea::native {

std::string_view clamp(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  return offset < bytes.size() ? bytes.substr(offset, size) : std::string_view();
}

std::string_view c_string(std::string_view bytes, std::uint64_t offset) {
  // Many names can share one unterminated run, so the search for its end must be bounded.
  constexpr std::size_t longest_name = 16384;
  const std::string_view rest = clamp(bytes, offset, longest_name);
  return rest.substr(0, rest.find('\0'));
}

std::optional<std::uint64_t> read_number(std::string_view bytes, std::uint64_t offset, unsigned width,
                                         bool is_big_endian) {
  const std::string_view field = clamp(bytes, offset, width);
  if (field.size() != width) return std::nullopt;
  std::uint64_t value = 0;
  for (unsigned index = 0; index < width; ++index)
    value = value << 8 | static_cast<std::uint8_t>(field[is_big_endian ? index : width - 1 - index]);
  return value;
}

std::int64_t sign_extend(std::uint64_t value, unsigned bits) {
  return static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits);
}

const Section* Image::section_at(Address address) const {
  const auto loaded_end = sections.begin() + static_cast<std::ptrdiff_t>(loaded_section_count);
  const auto after = std::partition_point(sections.begin(), loaded_end,
                                          [&](const Section& section) { return section.address <= address; });
  if (after == sections.begin()) return nullptr;
  const Section& section = *std::prev(after);
  return address < section.end() ? &section : nullptr;
}

bool Image::is_inside_linker_table(Address address) const {
  const Section* section = section_at(address);
  return section != nullptr && section->is_made_by_linker && section->role == Section::Role::metadata &&
         address != section->address;
}

const Section* Image::section_named(std::string_view name) const {
  const auto found = std::find_if(sections.begin(), sections.end(),
                                  [&](const Section& section) { return section.name.ends_with(name); });
  return found == sections.end() ? nullptr : &*found;
}

bool Image::is_code(Address address) const {
  const Section* section = section_at(address);
  return section != nullptr && section->holds_code() && address - section->address < section->bytes.size();
}

const Pointer* Image::pointer_at(Address address) const {
  const auto found = std::partition_point(pointers.begin(), pointers.end(),
                                          [&](const Pointer& pointer) { return pointer.at < address; });
  return found != pointers.end() && found->at == address ? &*found : nullptr;
}

Address Image::follow(Address place) const {
  const Pointer* pointer = pointer_at(place);
  return pointer != nullptr ? pointer->target : 0;
}

const GoFunction* Image::go_function_at(Address start) const {
  return first_at(go.functions, start, &GoFunction::start);
}

std::string_view Image::bytes_from(Address address) const {
  const Section* section = section_at(address);
  return section != nullptr ? clamp(section->bytes, address - section->address) : std::string_view();
}

std::optional<std::uint64_t> Image::read(Address address, unsigned width) const {
  return read_number(bytes_from(address), 0, width, is_big_endian);
}

void Image::order_sections() {
  for (Section& section : sections) {
    section.size = std::min(section.size, ~section.address);
    section.bytes = section.bytes.substr(0, section.size);
    if (section.size == 0) section.is_loaded = false;
  }
  std::stable_sort(sections.begin(), sections.end(), [](const Section& left, const Section& right) {
    return left.is_loaded != right.is_loaded ? left.is_loaded : left.address < right.address;
  });

  // An address belongs to one section, or lookups would depend on where they started.
  loaded_section_count = 0;
  for (Section& section : sections) {
    if (!section.is_loaded) break;
    if (loaded_section_count > 0) {
      Section& previous = sections[loaded_section_count - 1];
      if (previous.end() > section.address) {
        previous.size = section.address - previous.address;
        previous.bytes = previous.bytes.substr(0, previous.size);
        add_limitation("Some sections overlap in memory; the earlier ones were cut short.");
      }
    }
    ++loaded_section_count;
  }
}

void Image::order_pointers() {
  const auto by_place = [](const Pointer& left, const Pointer& right) {
    // A lazily bound slot first points at a helper; what it is bound to matters more.
    return left.at != right.at ? left.at < right.at : left.import < right.import;
  };
  if (!std::is_sorted(pointers.begin(), pointers.end(), by_place))
    std::stable_sort(pointers.begin(), pointers.end(), by_place);
  pointers.erase(std::unique(pointers.begin(), pointers.end(),
                             [](const Pointer& left, const Pointer& right) { return left.at == right.at; }),
                 pointers.end());
}

void Image::add_symbol(Address address, std::string name) {
  symbols.push_back({.address = address, .name = built_names.emplace_back(std::move(name))});
}

void Image::add_limitation(std::string sentence) {
  constexpr std::size_t most = 32;
  auto& known = outline.limitations;
  if (known.size() < most && std::find(known.begin(), known.end(), sentence) == known.end())
    known.push_back(std::move(sentence));
}

void Image::give_up_on_file(analysis::UnreadPart::Kind kind, std::string sentence) {
  opaque = {{{0, file.size()}, kind}};
  add_limitation(std::move(sentence));
}

}  // namespace rea::native
