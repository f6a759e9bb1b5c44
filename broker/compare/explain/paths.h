#pragma once

#include <string_view>

#include "ipc/content.h"
#include "ipc/paths.h"

// What the path of an entry says about it.
namespace rea::explain {

// Whether `path` is `prefix` or lies beneath it. Everything lies beneath "".
bool lies_under(std::string_view path, std::string_view prefix);

content::Role role_of(std::string_view path);
bool is_manifest(std::string_view path);

// A package manager runs it.
bool is_install_script(std::string_view path);
// The system or an interpreter acts on it unasked: a service, a cron job, a sudo rule.
bool takes_effect_unasked(std::string_view path);

// Whether a link at `path` leads out of the package.
bool leaves_package(std::string_view path, std::string_view link_target);

}  // namespace rea::explain
