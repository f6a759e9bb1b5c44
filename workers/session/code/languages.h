#pragma once

// The bytecodes and script languages that the code worker reads, and which files are in each.

#include <string_view>

namespace rea::analysis {

// It has source maps beside its files, and is compared as text.
inline constexpr std::string_view script_language = "javascript";

// By a file's name alone: the worker checks the bytes. Empty for none.
std::string_view language_of_path(std::string_view path);
// Of a target, by the format that it was identified as.
std::string_view language_of_format(std::string_view format);
// That of the program which a package of this name is, whatever else it holds.
std::string_view language_of_package(std::string_view name);

}  // namespace rea::analysis
