#pragma once

// What there is to say of container images beyond the files that a container sees.

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ipc/image.h"
#include "workers/session/diff/package.h"

namespace rea::explain {

// Whether the findings about the image itself can have this path, which is that of no file in it.
bool is_image_record(const Package& package, std::string_view path);

// Settings, layers and deleted files. Nothing if neither package is an image.
std::vector<Finding> image_changes(const Call& call, const std::array<Package, 2>& packages);

// A command as a shell would take it. Any other setting as it is.
std::vector<std::string> spelled(const ImageFacts& image, ImageSetting setting);

// The user that the image names, and what it comes to.
std::string spelled_user(const ImageFacts& image);

// Whether "NAME=value" makes programs load code that they did not ask for.
bool injects_code(std::string_view variable);

// The files of `package` that later layers delete or replace, but for those whose bytes `known` has too.
std::optional<Finding> deleted_files(const Package& package, const Package* known);

}  // namespace rea::explain
