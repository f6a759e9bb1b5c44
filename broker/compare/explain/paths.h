#pragma once

#include <string>
#include <string_view>

#include "ipc/content.h"

// What the path of an entry says about it.
namespace rea::explain {

std::string_view file_name(std::string_view path);
// Empty at the top.
std::string_view folder_of(std::string_view path);
// Whether `path` is `prefix` or lies beneath it. Everything lies beneath "".
bool is_within(std::string_view path, std::string_view prefix);

content::Role role_of(std::string_view path);
bool is_manifest(std::string_view path);

// A package manager runs it.
bool is_install_script(std::string_view path);
// The system or an interpreter acts on it unasked: a service, a cron job, a sudo rule.
bool takes_effect_unasked(std::string_view path);

// `path` with a placeholder for each version and each content hash, so that libz.so.1.2.13 and
// libz.so.1.3, or main.3f9a1c2b.js and main.77be01d4.js, come out alike.
std::string without_versions(std::string_view path);

// Whether a link at `path` leads out of the package.
bool leaves_package(std::string_view path, std::string_view link_target);

}  // namespace rea::explain
