#pragma once

#include <optional>
#include <string_view>

#include "workers/session/code/provider.h"

namespace rea::analysis {

struct PackagePart {
  std::string_view language;  // if empty, the one that it is mostly written in
  std::string_view path;      // of a folder or an archive in it; empty for the whole
};

// All the files of one language in that part of the call's target, and in the archives inside it, as one
// program. Nothing if there are none, or it is mostly native code.
std::optional<Binary> program_in_package(const Call& call, const TargetIdentity& target, PackagePart part);

}  // namespace rea::analysis
