#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/content.h"

namespace rea::content {

// What a package declares about itself, in whichever ecosystem.
struct Manifest {
  using Table = std::map<std::string, std::string>;

  std::string name;
  std::vector<std::string> versions;  // the package's own, then other spellings of it
  Table install_scripts;
  Table dependencies;
  Table commands;
};

std::optional<Manifest> read_npm_manifest(std::string_view text);

// If `path` is a package.json, Debian control file, Python METADATA, JAR manifest or Info.plist,
// records the package's versions and what it declares anew.
void compare_manifests(Report& report, std::string_view path, std::optional<std::string_view> before,
                       std::string_view after);

// Each is a property list, or empty for none.
void compare_entitlements(Report& report, std::string_view before, std::string_view after);

}  // namespace rea::content
