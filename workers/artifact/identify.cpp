#include "workers/artifact/identify.h"

#include <algorithm>

#include "workers/artifact/folder_access.h"
#include "workers/artifact/names.h"
#include "workers/artifact/readers/universal.h"
#include "workers/bytecode/magic.h"
#include "workers/plist/plist.h"

namespace rea::artifact {
namespace {

using namespace std::string_view_literals;

#ifdef __aarch64__
constexpr std::string_view host_architecture = "arm64";
#else
constexpr std::string_view host_architecture = "x86_64";
#endif

// How one format numbers the four architectures that REA names.
struct MachineNumbers {
  std::uint32_t x86, x86_64, arm, arm64;

  [[nodiscard]] std::string name_of(std::uint32_t number) const {
    return number == x86      ? "x86"
           : number == x86_64 ? "x86_64"
           : number == arm    ? "arm"
           : number == arm64  ? "arm64"
                              : "";
  }
};

constexpr MachineNumbers elf_machines{3, 62, 40, 183};
constexpr MachineNumbers pe_machines{0x14c, 0x8664, 0x1c0, 0xaa64};
constexpr MachineNumbers mach_o_machines{7, 0x1000007, 12, 0x100000c};

Identity executable(std::string format, std::string architecture) {
  return {.format = std::move(format), .kind = "executable", .architecture = std::move(architecture)};
}

// The host's slice if there is one, else the first that REA names.
Identity identify_universal(std::string_view head) {
  Identity identity = executable("mach-o", "");
  identity.is_universal = true;
  for (const Slice& slice : read_slices(head)) {
    const std::string name = mach_o_machines.name_of(slice.cpu_type);
    if (identity.architecture.empty() || name == host_architecture) identity.architecture = name;
  }
  return identity;
}

std::optional<Identity> identify_pe(Source file, std::string_view head) {
  constexpr std::uint16_t thumb = 0x1c4;
  const std::string header = file.read(le32(head, 0x3c), 6);
  if (!header.starts_with("PE\0\0"sv)) return std::nullopt;
  if (bytecode::is_assembly(
          [&](std::uint64_t offset, std::uint64_t length) { return file.read(offset, length); }))
    return executable("dotnet", "");
  return executable("pe", le16(header, 4) == thumb ? "arm" : pe_machines.name_of(le16(header, 4)));
}

std::optional<Identity> identify_executable(Source file) try {
  const std::string head = file.read_some(0, head_size);
  switch (magic_of(head)) {
    case Magic::elf:
      return executable(
          "elf", elf_machines.name_of((has_at(head, 5, "\2") ? big_endian<std::uint16_t> : le16)(head, 18)));
    case Magic::mach_o:
      return executable("mach-o", mach_o_machines.name_of((head.starts_with('\xfe') ? be32 : le32)(head, 4)));
    case Magic::mach_o_universal: return identify_universal(head);
    case Magic::pe: return identify_pe(file, head);
    default: break;
  }
  // What has this magic and is no universal binary is a class.
  if (head.starts_with("\xca\xfe\xba\xbe") && big_endian<std::uint16_t>(head, 6) >= 45)
    return executable("java-class", "");
  if (head.starts_with("dex\n0") && has_at(head, 7, "\0"sv)) return executable("dex", "");
  if (bytecode::is_wasm(head)) return executable("wasm", "");
  if (bytecode::is_pyc(head)) return executable("pyc", "");
  return std::nullopt;
} catch (const Damage&) {
  return std::nullopt;  // it only begins like one
}

std::string format_by_name(std::string_view name) {
  if (has_suffix(name, ".plist")) return "plist";
  if (has_suffix(name, ".map")) return "source-map";
  return has_suffix(name, ".js") || has_suffix(name, ".mjs") || has_suffix(name, ".cjs") ? "javascript"
                                                                                         : "file";
}

bool is_node_command(Source file) {
  const std::string head = file.read_some(0, 128);
  const std::string line = head.substr(0, head.find_first_of("\r\n")) + " ";
  return line.starts_with("#!") && (line.find("/node ") != line.npos || line.find(" node ") != line.npos);
}

// A program with an archive attached is a program here; an inventory still lists the archive.
Identity classify(Source file, std::string_view name) {
  if (auto identity = identify_executable(file)) return *identity;
  if (has_suffix(name, ".hop")) return {.format = "hopper", .kind = "database"};
  const Format format = detect_format(file, name);
  if (format != Format::none) return {.format = format_name(format, file, name), .kind = "archive"};
  return {.format = is_node_command(file) ? "javascript" : format_by_name(name), .kind = "artifact"};
}

Identity identify_file(Source file, std::string_view name, Activity& activity) {
  return naming_damage(name, [&] {
    Identity identity = classify(file, name);
    identity.sha256 = digest_of(*stream_of(file), activity);
    return identity;
  });
}

bool is_file(const FolderAccess& folder, const std::string& path) {
  const auto mode = folder.mode_of(path);
  return mode && S_ISREG(*mode);
}

// The bundle's main program, if its Info.plist names one by a bare name.
std::optional<std::string> bundle_executable(const FolderAccess& bundle) {
  constexpr std::uint64_t max_plist_bytes = 16 << 20;
  const std::string info = "Contents/Info.plist";
  if (!is_file(bundle, info)) return std::nullopt;
  const std::string text = read_all(bundle.open(info).get(), max_plist_bytes).value_or("");
  if (const std::string excess = plist_excess(text); !excess.empty())
    throw Damage("its Info.plist " + excess);
  const Plist parsed = parse_plist(text);
  const char* name = plist_get_string_ptr(plist_dict_get_item(parsed.get(), "CFBundleExecutable"), nullptr);
  if (name == nullptr || std::string_view(name).find('/') != std::string_view::npos) return std::nullopt;
  const std::string path = std::string("Contents/MacOS/") + name;
  return is_file(bundle, path) ? std::optional(path) : std::nullopt;
}

}  // namespace

Identity identify(const Root& root, Activity& activity) {
  if (root.file) return identify_file(*root.file, root.name, activity);
  return naming_damage(root.name, [&]() -> Identity {
    const auto path = has_suffix(root.name, ".app") ? bundle_executable(*root.folder) : std::nullopt;
    if (!path) return {.format = "directory", .kind = "archive"};
    const Fd file = root.folder->open(*path);
    const auto size = static_cast<std::uint64_t>(status_of(file.get()).st_size);
    Identity identity = identify_file({.fd = file.get(), .size = size}, *path, activity);
    identity.executable = *path;
    return identity;
  });
}

}  // namespace rea::artifact
