#include "workers/artifact/program_extent.h"

#include <algorithm>

#include "workers/artifact/formats.h"

namespace rea::artifact {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t pe_fixed_size = 24;

// `header` begins at the PE signature.
std::optional<std::uint64_t> pe_sections_end(std::string_view header) {
  constexpr std::uint64_t section_size = 40;
  if (!header.starts_with("PE\0\0"sv)) return std::nullopt;
  const std::string_view sections =
      field(header, pe_fixed_size + le16(header, 20), le16(header, 6) * section_size);
  std::uint64_t end = 0;
  for (std::size_t at = 0; at < sections.size(); at += section_size)
    if (le32(sections, at + 16) > 0)
      end = std::max(end, std::uint64_t{le32(sections, at + 20)} + le32(sections, at + 16));
  return end;
}

std::optional<std::uint64_t> elf_segments_end(std::string_view head) {
  if (!has_at(head, 5, "\1")) return std::nullopt;
  const bool is_wide = has_at(head, 4, "\2");
  const auto word = [&](std::uint64_t at) { return is_wide ? le64(head, at) : le32(head, at); };
  const std::uint64_t record_size = le16(head, is_wide ? 54 : 42);
  std::optional<std::uint64_t> end;
  for (std::uint64_t index = 0; index < le16(head, is_wide ? 56 : 44) && record_size > 0; ++index) {
    const std::uint64_t record = word(is_wide ? 32 : 28) + index * record_size;
    end = std::max(end.value_or(0), word(record + (is_wide ? 8 : 4)) + word(record + (is_wide ? 32 : 16)));
  }
  return end;
}

// What is appended to a Mach-O file is made part of its last segment, so that it can be signed.
std::optional<std::uint64_t> link_edit_start(std::string_view head) {
  constexpr std::uint32_t segment_64 = 0x19;
  if (!head.starts_with("\xcf\xfa\xed\xfe")) return std::nullopt;
  for (std::uint64_t at = 32; le32(head, at + 4) > 0; at += le32(head, at + 4))
    if (le32(head, at) == segment_64 && has_at(head, at + 8, "__LINKEDIT")) return le64(head, at + 40);
  return std::nullopt;
}

// Linkers put the section table last. Without one, the end is not known here.
std::uint64_t elf_end(Source file, std::string_view head) {
  if (!has_at(head, 5, "\1")) return file.size;
  const bool is_wide = has_at(head, 4, "\2");
  const std::uint64_t table = is_wide ? le64(head, 40) : le32(head, 32);
  const std::uint64_t size = std::uint64_t{le16(head, is_wide ? 58 : 46)} * le16(head, is_wide ? 60 : 48);
  return size == 0 || table > file.size ? file.size : table + size;
}

}  // namespace

std::optional<std::uint64_t> loaded_end(std::string_view head) try {
  switch (magic_of(head)) {
    case Magic::pe: return pe_sections_end(head.substr(std::min<std::size_t>(le32(head, 0x3c), head.size())));
    case Magic::elf: return elf_segments_end(head);
    case Magic::mach_o: return link_edit_start(head);
    default: return std::nullopt;
  }
} catch (const Damage&) {
  return std::nullopt;
}

std::uint64_t program_end(Source file, std::string_view head) try {
  constexpr std::uint64_t longest_pe_header = 64 << 10;
  const Magic magic = magic_of(head);
  if (magic == Magic::elf) return std::min(elf_end(file, head), file.size);
  if (magic != Magic::pe) return file.size;
  const auto end = pe_sections_end(file.read_some(le32(head, 0x3c), longest_pe_header));
  return std::min(end.value_or(file.size), file.size);
} catch (const Changed&) {
  throw;
} catch (const Damage&) {
  return file.size;  // it only begins like a program
}

void put_number(std::string& bytes, std::uint64_t offset, std::uint64_t value, std::size_t size) {
  field(bytes, offset, size);
  for (std::size_t index = 0; index < size; ++index)
    bytes[offset + index] = static_cast<char>(value >> (8 * index));
}

std::optional<std::string> elf_without(Source file, Source section) {
  constexpr std::uint64_t largest_program = 16 << 20;
  constexpr std::size_t record_size = 64, table_field = 40, offset_field = 24, size_field = 32;
  const std::string head = file.read_some(0, record_size);
  if (!head.starts_with("\177ELF\2\1") || file.size - section.size > largest_program) return std::nullopt;
  const std::uint64_t start = section.start - file.start;
  const std::uint64_t end = start + section.size;
  const std::uint64_t table_start = le64(head, table_field);
  if (table_start < end || table_start > file.size || file.size - table_start != le16(head, 60) * record_size)
    return std::nullopt;
  std::string program = file.read(0, start) + file.read(end, table_start - end);
  // The zeros that align the table depend on the section's size.
  program.resize((std::max(program.find_last_not_of('\0'), start) / 8 + 2) * 8);
  put_number(program, table_field, program.size(), 8);
  std::string table = file.read(table_start, file.size - table_start);
  for (std::size_t at = 0; at < table.size(); at += record_size) {
    const std::uint64_t offset = le64(table, at + offset_field);
    if (offset == start && le64(table, at + size_field) == section.size)
      put_number(table, at + size_field, 0, 8);
    if (offset >= end) put_number(table, at + offset_field, offset - section.size, 8);
  }
  return program + table;
}

PeFields pe_fields(std::string_view head) {
  constexpr std::uint16_t wide_magic = 0x20b;
  const std::uint64_t optional_header = le32(head, 0x3c) + pe_fixed_size;
  return {optional_header + 64, optional_header + (le16(head, optional_header) == wide_magic ? 144 : 128)};
}

bool has_room_for_payload(std::string_view head, std::optional<std::uint64_t> size) try {
  // Outside Windows, symbols and debug information lie there too. The stubs are small.
  constexpr std::uint64_t largest_stub = 4 << 20;
  constexpr std::uint64_t least_payload = 32;
  const std::optional<std::uint64_t> end = loaded_end(head);
  if (!end || (magic_of(head) != Magic::pe && end > largest_stub)) return false;
  const std::uint64_t signature =
      magic_of(head) == Magic::pe ? le32(head, pe_fields(head).certificates + 4) : 0;
  return !size || size >= *end + signature + least_payload;
} catch (const Damage&) {
  return true;  // its header has no place for a signature
}

}  // namespace rea::artifact
