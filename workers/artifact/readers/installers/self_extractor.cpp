#include <libdeflate.h>

#include "workers/artifact/formats.h"
#include "workers/artifact/program_extent.h"
#include "workers/artifact/readers/7z_layout.h"
#include "workers/artifact/readers/composite.h"
#include "workers/artifact/readers/installers/installers.h"
#include "workers/artifact/readers/readers.h"

namespace rea::artifact {
namespace {

// Settings, or a signature, may come before an archive.
constexpr std::uint64_t longest_preamble = 128 << 10;

struct FoundArchive {
  Appended kind = Appended::nothing;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
};

bool is_seven_zip_start(std::string_view bytes) {
  return bytes.size() >= 32 && libdeflate_crc32(0, bytes.data() + 12, 20) == le32(bytes, 8);
}

bool is_cabinet_start(std::string_view bytes, std::uint64_t room) {
  constexpr std::size_t header_size = 36;
  return bytes.size() >= header_size && has_at(bytes, 24, "\3\1") && le32(bytes, 8) >= header_size &&
         le32(bytes, 8) <= room;
}

FoundArchive find_archive(Source file, std::uint64_t from) {
  const std::string window = file.read_some(from, longest_preamble);
  const std::string_view bytes = window;
  for (std::size_t at = 0; (at = bytes.find(seven_zip_magic, at)) != bytes.npos; ++at)
    if (is_seven_zip_start(bytes.substr(at))) return {Appended::seven_zip, from + at, file.size - from - at};
  for (std::size_t at = 0; (at = bytes.find(cabinet_magic, at)) != bytes.npos; ++at)
    if (is_cabinet_start(bytes.substr(at), file.size - from - at))
      return {Appended::cabinet, from + at, le32(bytes, at + 8)};
  return {};
}

// 7-Zip's installer modules run what a text between the program and the archive names.
void add_settings(std::deque<Member>& members, Coverage& coverage, Source file, Source preamble) {
  const std::size_t start = preamble.read(0, preamble.size).find(";!@Install@!");
  if (start == std::string::npos) return;
  const Source settings = preamble.from(start);
  coverage.claim(settings.start - file.start, settings.size);
  add_outside(members, outside::install_commands, std::vector{settings});
}

}  // namespace

Appended archive_after_program(Source file, std::string_view head) {
  return find_archive(file, program_end(file, head)).kind;
}

ContainerPtr open_self_extractor(Source file) {
  constexpr std::size_t max_archives = 64;
  std::deque<OpenPart> parts;
  std::deque<Member> rest;
  Coverage coverage(file);
  std::uint64_t end = program_end(file, file.read_some(0, head_size));
  for (FoundArchive found; parts.size() < max_archives && (found = find_archive(file, end)).size > 0;
       end = found.start + found.size) {
    const Source archive = file.part(found.start, found.size);
    coverage.claim(found.start, found.size);
    if (found.kind == Appended::seven_zip) {
      add_settings(rest, coverage, file, file.part(end, found.start - end));
      parts.emplace_back([archive] { return open_7z(archive); });
    } else {
      parts.emplace_back([archive] { return open_cabinet(archive); });
    }
  }
  coverage.add_gaps(rest);
  parts.push_back(part_of(std::move(rest)));
  return in_sequence(std::move(parts));
}

}  // namespace rea::artifact
