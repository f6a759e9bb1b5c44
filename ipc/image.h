#pragma once

// What a container image says of itself, as the session and the artifact worker both hold it.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/artifact.h"

namespace rea {

// Where a scan lists what no container sees. No other path of an image begins with a bracket.
namespace image_path {
inline constexpr std::string_view config = "[image config]";
inline constexpr std::string_view root = "[root folder]";      // empty, with the permissions of "/"
inline constexpr std::string_view records = "[image]/";        // manifests, layers and the like, as stored
inline constexpr std::string_view beside = "[beside image]/";  // any other file of the archive or folder
inline constexpr std::string_view deleted = "[deleted]/";      // then the number of its layer
}  // namespace image_path

enum class ImageSetting : std::uint8_t {
  user,
  entry_point,
  command,
  environment,
  ports,
  volumes,
  working_folder,
  health_check,
  on_build,
  labels,
};

// All text is the image's own, and may be any bytes.
struct ImageFacts {
  static constexpr std::size_t setting_count = static_cast<std::size_t>(ImageSetting::labels) + 1;
  static constexpr std::size_t max_layers = 1024;
  static constexpr std::size_t max_packages = 50'000;
  static constexpr std::size_t max_layout_entries = 50'000;

  struct Layer {
    Digest diff_id;
    std::string created_by;
  };

  // One that the distribution's package manager installed.
  struct Package {
    std::string name;
    std::string version;
  };

  std::string name;      // its first tag, if it has one
  std::string platform;  // "linux/arm/v7"
  // The words of a command, or one text for each variable, port, volume or label.
  std::array<std::vector<std::string>, setting_count> settings;
  std::vector<Layer> layers;

  // These two only for ScanOptions::describes_image.
  bool runs_as_root = false;
  std::vector<Package> packages;

  // A folder's entries as they are stored. They give its digest, whichever of its images is opened.
  std::vector<ScannedEntry> layout;

  [[nodiscard]] const std::vector<std::string>& operator[](ImageSetting setting) const {
    return settings.at(static_cast<std::size_t>(setting));
  }
};

}  // namespace rea
