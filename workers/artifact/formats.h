#pragma once

// Which reader a file needs. Content decides; a name only breaks ties.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "ipc/artifact.h"
#include "ipc/gate.h"
#include "workers/artifact/readers/container.h"

namespace rea::artifact {

namespace images {
struct Image;
}

enum class Format : std::uint8_t {
  none,
  zip,
  asar,
  tar,
  deb,
  rpm,
  cpio,
  seven_zip,
  xar,
  iso,
  dmg,
  squashfs,
  ar,
  cab,
  msi,
  nsis,
  makeself,
  pyinstaller,
  pyz,
  kernel,
  seven_zip_after_program,
  cab_after_program,
  compressed
};

// What this worker was started on.
struct Root {
  std::string name;
  std::optional<Source> file;            // none for a folder
  const FolderAccess* folder = nullptr;  // that folder, or the file's `.unpacked` companion
  Gate* seven_zip = nullptr;             // if the file may be read as a disk image
  // What load_image found. All of a worker's jobs have the same options, so the later ones go by it.
  mutable std::optional<std::shared_ptr<const images::Image>> image;
};

// Enough of a file's beginning for the next two functions.
inline constexpr std::size_t head_size = 4096;

Magic magic_of(std::string_view head);

// Whether a stream is worth keeping so that detect_format can look at all of it.
bool may_be_container(std::string_view head, std::string_view name);

// The same for a file that mostly turns out to be no container: a compound file, or a program with room to
// spare.
bool may_hold_payload(std::string_view head, std::optional<std::uint64_t> size);

Format detect_format(Source file, std::string_view name);

// As Scan::format spells it.
std::string format_name(Format format, Source file, std::string_view name);

inline bool is_disk_image(Format format) {
  return format == Format::dmg || format == Format::squashfs;
}

inline constexpr const char* unapproved_image =
    "The disk image was hashed but not opened. To open it, set REA_ARTIFACT_NATIVE_MOUNT_ENABLED=true and "
    "pass native_mount_approved (--native-mount-approved).";
inline constexpr const char* nested_image =
    "A disk image opens only as the target itself: extract this one, then open it.";

// Any format but a disk image.
ContainerPtr open_container(Format format, Source file, std::string_view name, Neighbourhood companions,
                            const ScanLimits& limits);

// Null for a disk image that was not approved.
ContainerPtr open_root_file(Format format, const Root& root, const ScanLimits& limits);

}  // namespace rea::artifact
