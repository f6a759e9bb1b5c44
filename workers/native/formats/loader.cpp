#include "workers/native/formats/loader.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/error.h"
#include "workers/macho/universal_header.h"
#include "workers/native/formats/payloads.h"

namespace rea::native {
namespace {

using namespace std::string_view_literals;

bool is_thin_macho(std::string_view bytes) {
  const std::string_view magic = bytes.substr(0, 4);
  return magic == "\xcf\xfa\xed\xfe"sv || magic == "\xce\xfa\xed\xfe"sv || magic == "\xfe\xed\xfa\xce"sv ||
         magic == "\xfe\xed\xfa\xcf"sv;
}

// Without relocations, any aligned word of data that lands in the program may be a pointer.
void guess_pointers(Image& image) {
  for (const Section& section : image.sections) {
    if (!section.is_loaded || section.role != Section::Role::data) continue;
    const std::uint64_t first = -section.address % image.word_size;
    for (std::uint64_t at = first; at + image.word_size <= section.bytes.size(); at += image.word_size) {
      const Address target = *read_number(section.bytes, at, image.word_size, image.is_big_endian);
      const Section* home = image.section_at(target);
      if (home != nullptr && home->has_telling_addresses())
        image.pointers.push_back({.at = section.address + at, .target = target});
    }
  }
}

void note_import_slots(Image& image) {
  for (const Pointer& pointer : image.pointers) {
    if (!pointer.is_import()) continue;
    const Section* section = image.section_at(pointer.at);
    auto& slot = image.outline.linkage.imports.at(pointer.import).slot;
    if (!slot || (section != nullptr && section->role == Section::Role::slots)) slot = pointer.at;
  }
}

void note_checked_functions(BinarySummary& outline) {
  for (const analysis::Import& import : outline.linkage.imports) {
    const std::string_view name = import.name;
    if (name.ends_with("__stack_chk_fail")) outline.hardening.emplace_back("stack_protector");
    if (name.starts_with("__") && name.ends_with("_chk")) outline.hardening.emplace_back("fortify");
  }
  std::sort(outline.hardening.begin(), outline.hardening.end());
  outline.hardening.erase(std::unique(outline.hardening.begin(), outline.hardening.end()),
                          outline.hardening.end());
}

void note_packing(Image& image) {
  constexpr std::size_t upx_header_reach = 1024;
  constexpr std::size_t least_packed = 4096;
  const Section* first = image.section_at(image.entry);
  if (first == nullptr || first->bytes.size() < least_packed) return;
  const bool is_upx = image.file.substr(0, upx_header_reach).find("UPX!") != std::string_view::npos;
  if (!is_upx && bits_per_byte(first->bytes) < 7.6) return;
  image.give_up_on_file(
      Unread::packed, fmt::format("The program is packed{}: only the code that unpacks it can be read.{}",
                                  is_upx ? " with UPX" : "", is_upx ? " Unpack a copy with `upx -d`." : ""));
}

void place_sections_in_segments(Image& image) {
  std::stable_sort(image.segments.begin(), image.segments.end(),
                   [](const auto& left, const auto& right) { return left.start < right.start; });
  if (!image.has_section_table) return;
  auto segment = image.segments.begin();
  for (const Section& section : image.sections) {
    if (!section.is_loaded) break;
    while (segment != image.segments.end() && segment->end <= section.address) ++segment;
    if (segment == image.segments.end()) break;
    if (segment->start > section.address) continue;
    const std::string_view name = section.name;
    segment->sections.push_back(
        {std::string(name.substr(name.find(',') + 1)), section.address, section.end(), section.permissions});
  }
}

}  // namespace

void throw_malformed(std::string_view format, std::string_view why) {
  throw Failure(ErrorCode::target_unavailable, fmt::format("The file cannot be read as {}: {}.", format, why),
                "Check that it is complete and undamaged.")
      .with("reason", std::string("malformed_binary"));
}

std::vector<std::string_view> split_slices(std::string_view file) {
  const auto header = rea::macho::UniversalHeader::read(file);
  if (!header || header->is_little_endian) return {file};

  constexpr std::uint32_t most_slices = 128;
  if (header->count == 0 || header->count > most_slices)
    throw_malformed("a universal binary", "its slice count is wrong");
  const auto records = header->slices();
  if (!records) throw_malformed("a universal binary", "its slice table is cut short");
  std::vector<std::string_view> slices;
  for (const auto& record : *records) {
    const std::string_view bytes = clamp(file, record.offset, record.size);
    // LLVM reads headers in place, so they must be aligned.
    if (record.offset % 8 != 0 || !is_thin_macho(bytes))
      throw_malformed("a universal binary",
                      fmt::format("slice {} is missing or is not a Mach-O", slices.size()));
    slices.push_back(bytes);
  }
  return slices;
}

std::unique_ptr<Image> load_image(std::string_view bytes) {
  auto image = std::make_unique<Image>();
  image->file = bytes;
  if (bytes.starts_with("\177ELF"sv)) {
    load_elf(*image);
    read_linux_kernel(*image);
  } else if (is_thin_macho(bytes)) {
    load_macho(*image);
  } else if (bytes.starts_with("MZ"sv)) {
    load_pe(*image);
  } else {
    throw_malformed("a program", begins_as_payload(bytes)
                                     ? "it is compressed or archived, and must be unpacked first"
                                     : "it is not an ELF, Mach-O or PE file");
  }

  image->order_pointers();
  read_go_table(*image);
  // Whatever the format, Go's own linker lists no pointers if the program is never moved.
  const bool is_fixed_go = image->go.module != 0 && image->pointer_at(image->go.module) == nullptr;
  if (is_fixed_go || (image->has_fixed_addresses && image->format == Format::elf && !image->is_object)) {
    guess_pointers(*image);
    image->order_pointers();
  }
  // Go's 64-bit code forms every address from its own, so unless C came along, a number is just a number.
  if (is_fixed_go && image->word_size == 8 && image->has_section_table &&
      image->section_named(".eh_frame") == nullptr)
    image->has_fixed_addresses = false;
  if (image->format == Format::macho) read_objc_names(*image);
  if (image->outline.variant.empty()) image->outline.variant = image->outline.architecture;
  note_import_slots(*image);
  note_checked_functions(image->outline);
  place_sections_in_segments(*image);
  if (image->machine == Machine::other) {
    image->give_up_on_file(Unread::foreign,
                           fmt::format("Code for {} is not disassembled, so it has no blocks or references.",
                                       image->outline.architecture));
  }
  note_packing(*image);
  return image;
}

}  // namespace rea::native
