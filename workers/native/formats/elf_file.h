#pragma once

#include <llvm/Object/ELF.h>

#include <map>
#include <string_view>
#include <vector>

#include "workers/native/image.h"

namespace rea::native {

namespace elf = llvm::ELF;

// An ELF file's tables, as far as they have been read. Whatever lies outside the file reads as empty or zero.
template <class Layout>
struct ElfFile {
  using Segment = typename Layout::Phdr;
  static constexpr std::uint64_t page_size = 4096;  // the smallest in use

  [[nodiscard]] const auto& header() const { return parsed.getHeader(); }
  [[nodiscard]] bool is_object() const { return header().e_type == elf::ET_REL; }

  [[nodiscard]] std::uint64_t number(std::string_view field, std::uint64_t offset, unsigned width) const {
    return read_number(field, offset, width, !parsed.isLE()).value_or(0);
  }

  [[nodiscard]] std::string_view content(const Segment& segment) const {
    return clamp(bytes, segment.p_offset, segment.p_filesz);
  }

  // The loader maps whole pages, so the bytes that share one with a segment are in memory too, unless the
  // segment ends in zeros.
  [[nodiscard]] std::string_view mapped(Address address) const {
    std::string_view beside;
    for (const Segment& segment : llvm::reverse(program_headers)) {
      if (segment.p_type != elf::PT_LOAD) continue;
      const std::uint64_t lead = segment.p_vaddr % page_size;
      const bool is_paged = lead == segment.p_offset % page_size && segment.p_filesz > 0;
      const std::uint64_t tail =
          is_paged && segment.p_memsz <= segment.p_filesz ? -(lead + segment.p_filesz) % page_size : 0;
      const std::uint64_t offset = address - segment.p_vaddr;
      const std::string_view rest = clamp(bytes, segment.p_offset + offset, segment.p_filesz + tail - offset);
      if (offset < segment.p_filesz) return rest;
      if (is_paged && beside.empty() && offset + lead < lead + segment.p_filesz + tail) beside = rest;
    }
    return beside;
  }

  // The last, which is the one that the loader heeds.
  [[nodiscard]] const Segment* find_header(unsigned type) const {
    for (const Segment& segment : llvm::reverse(program_headers)) {
      if (segment.p_type == type) return &segment;
    }
    return nullptr;
  }

  [[nodiscard]] std::uint64_t tag(std::int64_t name) const {
    const auto found = tags.find(name);
    return found == tags.end() ? 0 : found->second;
  }

  [[nodiscard]] std::string_view table(std::int64_t name) const {
    return tags.contains(name) ? mapped(tag(name)) : std::string_view();
  }

  [[nodiscard]] std::string_view table(std::int64_t name, std::int64_t size) const {
    return table(name).substr(0, tag(size));
  }

  std::string_view bytes;
  llvm::object::ELFFile<Layout> parsed;
  llvm::ArrayRef<Segment> program_headers;
  llvm::ArrayRef<typename Layout::Shdr> section_headers;
  std::vector<Address> section_addresses;
  std::map<std::int64_t, std::uint64_t> tags;  // of the dynamic segment
};

// Fills in `file.tags`, and adds libraries, imports, exports, symbols and relocated pointers to `image`.
template <class Layout>
void read_elf_linkage(Image& image, ElfFile<Layout>& file);

// Applies an object's relocations to a copy of the file, which `image` then views. Little-endian layouts
// only.
template <class Layout>
void link_elf_object(Image& image, const ElfFile<Layout>& file);

}  // namespace rea::native
