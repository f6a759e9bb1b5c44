#include "workers/artifact/unread_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "ipc/shared/text.h"
#include "workers/artifact/formats.h"
#include "workers/artifact/program_extent.h"
#include "workers/artifact/readers/installers/installers.h"
#include "workers/streams/codecs.h"

namespace rea::artifact {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view magic;
  std::string_view name;
};

constexpr auto file_signatures = std::to_array<Signature>({
    {"Rar!\x1a\x07", "a RAR archive"},
    {"ISc(", "an InstallShield cabinet"},
    {"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an MSI patch or other compound file"},
    {"MSWIM\0\0\0"sv, "a Windows image"},
    {"encrcdsa", "an encrypted disk image"},
    {"QFI\xfb", "a QEMU disk image"},
    {"ANDROID!", "an Android boot image"},
    {"\x27\x05\x19\x56", "a U-Boot image"},
});

// What an installer's payload has near its beginning.
constexpr auto payload_signatures = std::to_array<Signature>({
    {"NullsoftInst", "an NSIS installer's payload"},
    {"zlb\x1a", "an Inno Setup installer's payload"},
    {"Inno Setup", "an Inno Setup installer's payload"},
    {"7z\xbc\xaf\x27\x1c", "a 7z archive"},
    {"Rar!\x1a\x07", "a RAR archive"},
    {"MSCF\0\0\0\0"sv, "a cabinet"},
    {"PK\3\4", "a ZIP"},
});

constexpr std::string_view pyinstaller_cookie = "MEI\14\13\12\13\16";
constexpr std::size_t tail_size = 64 << 10;

bool contains(std::string_view bytes, std::string_view part) {
  return bytes.find(part) != std::string_view::npos;
}

std::string_view last_bytes(std::string_view bytes) {
  return bytes.substr(bytes.size() - std::min(bytes.size(), tail_size));
}

// Its name, by the bytes that follow a program. Empty if it is none that REA knows.
std::string_view payload_in(std::string_view start) {
  for (const auto& [signature, name] : payload_signatures)
    if (contains(start, signature)) return name;
  return {};
}

std::string sentence(std::string_view part, std::uint64_t size) {
  return fmt::format("The file holds {} ({}), which REA cannot open, so what is in it is not listed.", part,
                     human_bytes(size));
}

// A script ends at the last line before bytes that no text has.
std::uint64_t script_end(Source file) {
  const std::string text = file.read_some(0, 1 << 20);
  const std::size_t binary = text.find('\0');
  return binary == std::string::npos ? file.size : text.rfind('\n', binary) + 1;
}

std::string overlay(Source file, std::string_view head) {
  const bool is_script = head.starts_with("#!");
  const std::uint64_t end = is_script ? script_end(file) : program_end(file, head);
  // Encoded as text, its payload has no such bytes.
  if (end >= file.size && mentions_makeself(head)) return sentence("an encoded makeself archive", file.size);
  if (end >= file.size) return {};
  if (const std::string_view payload = payload_in(file.read_some(end, head_size)); !payload.empty())
    return sentence(payload, file.size - end);
  return sentence(is_script ? "a payload after its script" : "data after its program", file.size - end);
}

std::string packed_program(Source file, std::string_view head) {
  // Linux's x86 boot protocol.
  if (has_at(head, 0x202, "HdrS"))
    return sentence("a compressed Linux kernel", std::min<std::uint64_t>(le32(head, 0x24c), file.size));
  if (head.starts_with("MZ") && has_at(head, 4, "zimg"))
    return sentence("a compressed Linux kernel", std::min<std::uint64_t>(le32(head, 12), file.size));
  if (magic_of(head) == Magic::none) return {};
  if (contains(head, "UPX!")) return sentence("a program packed with UPX", file.size);
  const std::string tail =
      file.read_some(file.size - std::min(file.size, std::uint64_t{tail_size}), tail_size);
  const std::size_t cookie = tail.rfind(pyinstaller_cookie);
  if (cookie == std::string::npos || be32(tail, cookie + 8) > file.size) return {};
  return sentence("a PyInstaller archive", be32(tail, cookie + 8));
}

}  // namespace

std::string unopened_format(std::string_view head) {
  for (const auto& [magic, name] : file_signatures)
    if (head.starts_with(magic)) return std::string(name);
  const std::string_view codec = foreign_codec_of(head);
  return codec.empty() ? "" : fmt::format("{} data", codec);
}

std::string unopened_file(std::string_view format, std::uint64_t size) {
  return fmt::format("The file is {} ({}), which REA does not open, so what is in it is not listed.", format,
                     human_bytes(size));
}

void UnreadPartFinder::add(std::string_view chunk) {
  const std::uint64_t start = std::exchange(size_, size_ + chunk.size());
  head_ += chunk.substr(0, head_size - head_.size());
  const Magic magic = magic_of(head_);
  if (magic == Magic::none && !head_.starts_with("#!")) return;
  tail_ += last_bytes(chunk);
  if (tail_.size() > 2 * tail_size) tail_.erase(0, tail_.size() - tail_size);
  const std::optional<std::uint64_t> end = magic == Magic::pe ? loaded_end(head_) : std::nullopt;
  if (end && *end < size_ && *end + overlay_.size() >= start)
    overlay_ += chunk.substr(*end + overlay_.size() - start, head_size - overlay_.size());
}

std::string UnreadPartFinder::finish() const {
  const std::string_view head = head_;
  const std::string_view tail = last_bytes(tail_);
  constexpr std::size_t zip_end_size = 22;
  const std::size_t zip_end = tail.rfind("PK\5\6");
  const bool ends_with_zip = zip_end != std::string_view::npos && zip_end + zip_end_size <= tail.size() &&
                             zip_end + zip_end_size + le16(tail, zip_end + 20) == tail.size();
  std::string_view part;
  if (has_at(head, 0x202, "HdrS") || (head.starts_with("MZ") && has_at(head, 4, "zimg"))) {
    part = "a compressed Linux kernel";
  } else if (magic_of(head) != Magic::none && contains(head, "UPX!")) {
    part = "a program packed with UPX";
  } else if (contains(tail, pyinstaller_cookie)) {
    part = "a PyInstaller archive";
  } else if (ends_with_zip) {
    part = "a ZIP after its program";
  } else if ((head.starts_with("#!") && contains(tail, "\0"sv)) || mentions_makeself(head)) {
    part = "a payload after its script";
  } else {
    part = payload_in(overlay_);
  }
  return part.empty() ? "" : fmt::format("The file holds {}, which was not opened.", part);
}

std::string unread_part(Source file) try {
  const std::string head = file.read_some(0, head_size);
  if (const std::string format = unopened_format(head); !format.empty())
    return unopened_file(format, file.size);
  const std::string packed = packed_program(file, head);
  return packed.empty() ? overlay(file, head) : packed;
} catch (const Changed&) {
  throw;
} catch (const Damage&) {
  return {};  // it only begins like a program
}

}  // namespace rea::artifact
