#pragma once

// The capture scenario that installs a package.

#include <span>
#include <string>
#include <string_view>

#include "workers/session/catalog/call.h"

namespace rea::install {

struct HomeFile {
  std::string_view path;
  std::string_view content;
  bool is_credential = true;
};

// What an npm that the package starts reads in place of ~/.npmrc, which tells it from the package's own code.
inline constexpr std::string_view npm_settings = ".config/npm/npmrc";

// What HOME holds at the start. Every secret is made up.
std::span<const HomeFile> home_files();

// Installs the npm or Python package at `path` under the capture policy, and returns the published capture.
// Throws if it is neither, or if its installer is missing. A package that fails to install is no error.
EvidencePtr capture_installation(const Call& call, const std::string& path);

}  // namespace rea::install
