#pragma once

#include <optional>
#include <string>

namespace rea::cli {

// The agent skill: how to investigate with REA's tools.
std::string skill_text();
std::string skill_path(const std::string& home);

// The version in the front matter of the installed copy, if there is one.
std::optional<std::string> installed_skill_version(const std::string& home);

}  // namespace rea::cli
