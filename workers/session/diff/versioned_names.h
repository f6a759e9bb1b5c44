#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ipc/content.h"

namespace rea::explain {

// `path` with a placeholder for each version and each content hash, so that libz.so.1.2.13 and
// libz.so.1.3, or main.3f9a1c2b.js and main.77be01d4.js, come out alike.
std::string without_versions(std::string_view path);

// The two archives inside a conda package are named after its version and build. Here they are pkg.tar.zst
// and info.tar.zst.
std::string with_plain_conda_parts(std::string_view path);

// Without the version in each archive's name and all that follows it there: a build, a platform, a
// classifier.
std::string without_archive_tags(std::string_view path);

// Whether a file's name is of a kind that tools deal out: a script, a web asset or a library. Any other
// name may be the data itself, such as an address, a key or a host.
bool is_build_output(std::string_view name);

// Whether two paths that are alike without versions differ only in a package's version, or in the name of
// a build output.
bool is_routine_rename(std::string_view before, std::string_view after,
                       std::span<const content::VersionChange> versions);

}  // namespace rea::explain
