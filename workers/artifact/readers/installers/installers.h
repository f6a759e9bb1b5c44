#pragma once

// Installers, and programs that carry an archive. The program or script around a payload is listed beside the
// members, as bytes outside them. Sources and limits must outlive what is opened on them.

#include <functional>
#include <string>
#include <string_view>

#include "workers/artifact/readers/container.h"

namespace rea::artifact {

// A cabinet. `path_of` turns a stored name into a path that no other member has.
inline constexpr std::string_view cabinet_magic("MSCF\0\0\0\0", 8);
ContainerPtr open_cabinet(Source file, std::function<std::string(const std::string&)> path_of = nullptr);

bool is_msi(Source file);
ContainerPtr open_msi(Source file, const ScanLimits& limits);

// An uninstaller's data, which has no program before it.
bool begins_with_nsis_data(std::string_view head);
bool is_nsis(Source file, std::string_view head);
ContainerPtr open_nsis(Source file, const ScanLimits& limits);

bool mentions_makeself(std::string_view head);
bool is_makeself(Source file, std::string_view head);
ContainerPtr open_makeself(Source file);

bool is_pyinstaller(Source file, std::string_view head);
ContainerPtr open_pyinstaller(Source file, const ScanLimits& limits);
// The archive of modules inside it.
inline constexpr std::string_view pyz_magic("PYZ\0", 4);
ContainerPtr open_pyz(Source file, const ScanLimits& limits);

// A program that is followed by a 7z, or by cabinets.
enum class Appended : std::uint8_t { nothing, seven_zip, cabinet };
Appended archive_after_program(Source file, std::string_view head);
ContainerPtr open_self_extractor(Source file);

}  // namespace rea::artifact
