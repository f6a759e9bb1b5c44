#pragma once

// One function for each kind of container. Sources and folders must outlive what is opened on them.

#include <functional>
#include <string>
#include <string_view>

#include "workers/artifact/readers/container.h"

namespace rea {
class Gate;
}

namespace rea::artifact {

ContainerPtr open_zip(Source file, const ScanLimits& limits);
ContainerPtr open_asar(Source file, Neighbourhood companions, const ScanLimits& limits);
ContainerPtr open_deb(Source file);
ContainerPtr open_rpm(Source file);

// The one file inside `notes.txt.gz`.
ContainerPtr open_compressed_file(Source file, std::string_view name);

// Lists only the subfolders whose stored path `should_enter` accepts.
ContainerPtr open_folder(const FolderAccess& folder, std::function<bool(const std::string&)> should_enter);

// These are libarchive's, each with only the one reader enabled.
ContainerPtr open_tar(StreamPtr bytes);
ContainerPtr open_cpio(StreamPtr bytes);
ContainerPtr open_ar(Source file);
ContainerPtr open_7z(Source file);
ContainerPtr open_xar(Source file);
ContainerPtr open_iso(Source file);
// The bytes of the ZIP entry whose local header begins `entry`, for a method that only it has.
StreamPtr open_zip_entry_with_libarchive(Source entry);

// The root, through the 7-Zip behind `seven_zip`.
ContainerPtr open_dmg(Gate& seven_zip, const ScanLimits& limits);
ContainerPtr open_squashfs(Gate& seven_zip, const ScanLimits& limits);

}  // namespace rea::artifact
