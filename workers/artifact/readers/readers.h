#pragma once

// One function for each kind of container. Sources and folders must outlive what is opened on them.

#include <functional>
#include <string>
#include <string_view>

#include "workers/artifact/readers/container.h"
#include "workers/streams/codecs.h"

namespace rea {
class Gate;
}

namespace rea::artifact {

ContainerPtr open_zip(Source file, const ScanLimits& limits);
ContainerPtr open_asar(Source file, Neighbourhood companions, const ScanLimits& limits);
ContainerPtr open_deb(Source file);
ContainerPtr open_rpm(Source file);
ContainerPtr open_ar(Source file, const ScanLimits& limits);

// The kernel inside a vmlinuz: an x86 bzImage, or an EFI zboot image.
bool is_kernel_image(std::string_view head);
std::optional<Source> compressed_kernel(Source file, std::string_view head);
ContainerPtr open_kernel_image(Source file, const ScanLimits& limits);

// The one file inside `notes.txt.gz`.
ContainerPtr open_compressed_file(Source file, std::string_view name, const ScanLimits& limits);

// Lists only the subfolders whose stored path `should_enter` accepts.
ContainerPtr open_folder(const FolderAccess& folder, const ScanOptions& options,
                         std::function<bool(const std::string&)> should_enter);

// The bytes of a file that may be compressed, decompressed on another thread if they are many.
StreamPtr unpacked(Source file, StrayBytesPtr stray);

// These are libarchive's. A tar or cpio may be compressed.
ContainerPtr open_tar(Source file);  // a member's `handle` is where its bytes begin in the unpacked tar
ContainerPtr open_unpacked_tar(StreamPtr bytes, const StrayBytesPtr& stray);
ContainerPtr open_cpio(Source file);
// A cpio and those that follow it.
ContainerPtr open_initramfs(Source file);
ContainerPtr open_7z(Source file);
ContainerPtr open_xar(Source file);
ContainerPtr open_iso(Source file, const ScanLimits& limits);  // or UDF
// The bytes of the ZIP entry whose local header begins `entry`, for a method that only it has.
StreamPtr open_zip_entry_with_libarchive(Source entry);

// The root, through the 7-Zip behind `seven_zip`.
ContainerPtr open_dmg(Source file, Gate& seven_zip, const ScanLimits& limits);
ContainerPtr open_squashfs(Source file, Gate& seven_zip, const ScanLimits& limits);

}  // namespace rea::artifact
