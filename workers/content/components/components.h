#pragma once

#include <span>
#include <string_view>

#include "ipc/components.h"
#include "workers/content/reach/tree.h"

namespace rea::content {

// What the files of one package say it is, holds and asks for. `package_name` is the name of its file or
// folder.
ComponentList find_components(std::span<const PackageFile> files, std::string_view package_name);

}  // namespace rea::content
