#include "workers/artifact/formats.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "ipc/shared/text.h"
#include "workers/artifact/names.h"
#include "workers/artifact/program_extent.h"
#include "workers/artifact/readers/7z_layout.h"
#include "workers/artifact/readers/ar_part.h"
#include "workers/artifact/readers/installers/compound_file.h"
#include "workers/artifact/readers/installers/installers.h"
#include "workers/artifact/readers/readers.h"
#include "workers/artifact/readers/tar_headers.h"
#include "workers/artifact/readers/udf.h"
#include "workers/artifact/readers/universal.h"
#include "workers/artifact/readers/zip_directory.h"
#include "workers/streams/codecs.h"

namespace rea::artifact {
namespace {

using namespace std::string_view_literals;

bool has_any_suffix(std::string_view name, std::initializer_list<std::string_view> suffixes) {
  return std::any_of(suffixes.begin(), suffixes.end(),
                     [&](std::string_view suffix) { return has_suffix(name, suffix); });
}

// The kinds of ZIP that may come behind a launch script, an installer or a header.
bool has_zip_name(std::string_view name) {
  return has_any_suffix(name,
                        {".zip", ".jar", ".war", ".ear", ".jmod", ".apk", ".ipa", ".crx", ".pyz", ".pex"});
}

bool has_tar_name(std::string_view name) {
  return has_any_suffix(name, {".tar", ".tar.lz4", ".tgz", ".txz", ".tbz", ".tbz2", ".tzst", ".tar.gz",
                               ".tar.xz", ".tar.zst", ".tar.bz2", ".tar.lzma"});
}

bool is_zip(std::string_view head) {
  return head.starts_with("PK\3\4") || head.starts_with("PK\5\6") || head.starts_with("PK\6\6") ||
         head.starts_with("PK\7\10");
}

bool is_tar(std::string_view head, std::string_view name) {
  if (head.size() < tar_block) return has_at(head, 257, "ustar");
  if (head.find_first_not_of('\0') >= tar_block) return has_tar_name(name);
  return begins_with_tar_header(head);
}

bool is_cpio(std::string_view head, std::string_view name) {
  if (head.starts_with("\xc7\x71") || head.starts_with("\x71\xc7"))
    return ascii_lower(name).find(".cpio") != std::string::npos;
  return (head.starts_with("070701") || head.starts_with("070702") || head.starts_with("070707")) &&
         head.size() > 76 && head.find_first_not_of("0123456789abcdefABCDEF") >= 76;
}

// Two nested Chromium pickles, each of which begins with its size, around a JSON object.
bool is_asar(std::string_view head, std::string_view name) {
  if (!head.starts_with("\4\0\0\0"sv)) return false;
  if (has_suffix(name, ".asar")) return true;
  return has_at(head, 16, "{") && le32(head, 4) == std::uint64_t{le32(head, 8)} + 4 &&
         le32(head, 12) < le32(head, 8);
}

bool is_app_image(std::string_view head) {
  return head.starts_with("\177ELF") && has_at(head, 8, "AI\2");
}

Format format_by_head(std::string_view head, std::string_view name) {
  if (is_zip(head)) return Format::zip;
  if (is_asar(head, name)) return Format::asar;
  if (head.starts_with("!<arch>\ndebian-binary")) return Format::deb;
  if (head.starts_with("\xed\xab\xee\xdb")) return Format::rpm;
  if (head.starts_with(ar_magic)) return Format::ar;
  if (head.starts_with(seven_zip_magic)) return Format::seven_zip;
  if (head.starts_with(cabinet_magic)) return Format::cab;
  if (head.starts_with(pyz_magic)) return Format::pyz;
  if (begins_with_nsis_data(head)) return Format::nsis;
  if (head.starts_with("xar!\0"sv)) return Format::xar;
  if ((head.starts_with("hsqs") && has_at(head, 29, "\0"sv)) || is_app_image(head)) return Format::squashfs;
  if (is_cpio(head, name)) return Format::cpio;
  return is_tar(head, name) ? Format::tar : Format::none;
}

Format format_under_codec(Source file, std::string_view name) {
  try {
    Cursor content(decompress_if_needed(stream_of(file), std::make_shared<StrayBytes>()));
    const std::string_view head = content.peek(tar_block);
    if (is_cpio(head, name)) return Format::cpio;
    return is_tar(head, name) ? Format::tar : Format::compressed;
  } catch (const Damage&) {
    // Either reader meets the same damage, but a comparison does not open a compressed file. In bzip2 and
    // zstd, damage anywhere in the first block hides the first byte.
    return has_tar_name(name) ? Format::tar : Format::compressed;
  }
}

Format format_of_payload(Source file, std::string_view head) {
  if (is_msi(file)) return Format::msi;
  if (is_makeself(file, head)) return Format::makeself;
  if (compressed_kernel(file, head)) return Format::kernel;
  if (is_nsis(file, head)) return Format::nsis;
  if (is_pyinstaller(file, head)) return Format::pyinstaller;
  // Before what is found by searching, which could be a stored member of it.
  if (ends_with_zip(file)) return Format::zip;
  switch (archive_after_program(file, head)) {
    case Appended::seven_zip: return Format::seven_zip_after_program;
    case Appended::cabinet: return Format::cab_after_program;
    default: return Format::none;
  }
}

}  // namespace

Magic magic_of(std::string_view head) {
  if (head.starts_with("\177ELF")) return Magic::elf;
  if (head.starts_with("MZ")) return Magic::pe;
  if (is_universal(head)) return Magic::mach_o_universal;
  const auto is_mach_o = [](std::uint32_t word) { return word == 0xfeedface || word == 0xfeedfacf; };
  return head.size() >= 4 && (is_mach_o(le32(head, 0)) || is_mach_o(be32(head, 0))) ? Magic::mach_o
                                                                                    : Magic::none;
}

bool may_be_container(std::string_view head, std::string_view name) {
  return format_by_head(head, name) != Format::none || codec_of(head) || has_zip_name(name) ||
         has_any_suffix(name, {".iso", ".udf", ".dmg"}) || is_kernel_image(head) || mentions_makeself(head);
}

bool may_hold_payload(std::string_view head, std::optional<std::uint64_t> size) {
  return head.starts_with(compound_file_magic) || has_room_for_payload(head, size);
}

Format detect_format(Source file, std::string_view name) {
  const std::string head = file.read_some(0, head_size);
  if (const Format format = format_by_head(head, name); format != Format::none) return format;
  // A DMG begins with its first block, which may well be a bzip2 or xz stream.
  if (file.size >= 512 && file.read(file.size - 512, 8) == "koly\0\0\0\4"sv) return Format::dmg;
  if (file.read_some(0x8001, 5) == "CD001" || (file.read_some(0x8001, 5) == "BEA01" && has_udf(file)))
    return Format::iso;
  if (codec_of(head)) return format_under_codec(file, name);
  if (const Format format = format_of_payload(file, head); format != Format::none) return format;
  // A stub and entries but no end record: the reader will say that it is truncated.
  if (has_zip_name(name) && file.read_some(0, 1 << 20).find("PK\3\4") != std::string::npos)
    return Format::zip;
  return Format::none;
}

std::string format_name(Format format, Source file, std::string_view name) {
  static constexpr std::array names{
      "",         "zip",         "asar",        "tar",      "deb", "rpm", "cpio", "7z",
      "pkg",      "iso",         "dmg",         "squashfs", "ar",  "cab", "msi",  "nsis",
      "makeself", "pyinstaller", "pyinstaller", "vmlinuz",  "7z",  "cab"};
  static constexpr std::array codec_names{"gzip", "xz", "zstd", "bzip2", "xz", "lz4"};
  if (format == Format::zip && has_any_suffix(name, {".ipa", ".apk"}))
    return ascii_lower(name.substr(name.size() - 3));
  if (format != Format::compressed) return names.at(static_cast<std::size_t>(format));
  const auto codec = codec_of(file.read_some(0, codec_magic_size));
  if (!codec) throw Changed();
  return codec_names.at(static_cast<std::size_t>(*codec));
}

ContainerPtr open_container(Format format, Source file, std::string_view name, Neighbourhood companions,
                            const ScanLimits& limits) {
  switch (format) {
    case Format::zip: return open_zip(file, limits);
    case Format::asar: return open_asar(file, std::move(companions), limits);
    case Format::tar: return open_tar(file);
    case Format::cpio: return open_initramfs(file);
    case Format::deb: return open_deb(file);
    case Format::rpm: return open_rpm(file);
    case Format::seven_zip: return open_7z(file);
    case Format::xar: return open_xar(file);
    case Format::iso: return open_iso(file, limits);
    case Format::ar: return open_ar(file, limits);
    case Format::cab: return open_cabinet(file);
    case Format::msi: return open_msi(file, limits);
    case Format::nsis: return open_nsis(file, limits);
    case Format::makeself: return open_makeself(file);
    case Format::pyinstaller: return open_pyinstaller(file, limits);
    case Format::pyz: return open_pyz(file, limits);
    case Format::kernel: return open_kernel_image(file, limits);
    case Format::seven_zip_after_program:
    case Format::cab_after_program: return open_self_extractor(file);
    case Format::compressed: return open_compressed_file(file, name, limits);
    default: throw std::logic_error("this format has no reader of its own");
  }
}

ContainerPtr open_root_file(Format format, const Root& root, const ScanLimits& limits) {
  if (!is_disk_image(format))
    return open_container(format, *root.file, root.name, {.folder = root.folder}, limits);
  if (root.seven_zip == nullptr) return nullptr;
  return format == Format::dmg ? open_dmg(*root.file, *root.seven_zip, limits)
                               : open_squashfs(*root.file, *root.seven_zip, limits);
}

}  // namespace rea::artifact
