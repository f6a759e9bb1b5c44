#pragma once

// What a scan of a package is asked and what it finds, as the session and the worker both hold it.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/error.h"
#include "ipc/shared/digest.h"

namespace rea {

struct ImageFacts;

// One budget for the root and for every archive that is expanded inside it.
struct ScanLimits {
  std::uint64_t max_entries = 1'000'000;
  std::uint64_t max_total_bytes = std::uint64_t{16} << 30;
  std::uint64_t max_entry_bytes = std::uint64_t{4} << 30;
  double max_compression_ratio = 1000;
  std::uint32_t max_depth = 64;
  std::uint32_t max_path_bytes = 4096;
  // Small files of zeros are ordinary, so the default ratio spares them. 0 if the caller gave a ratio.
  std::uint64_t ratio_applies_above = std::uint64_t{64} << 20;

  bool operator==(const ScanLimits&) const = default;
};

struct ScanOptions {
  static constexpr std::uint32_t max_expand_depth = 8;
  static constexpr std::string_view no_image = "none";

  ScanLimits limits;
  bool records_contradictions = false;  // instead of failing at the first
  std::uint32_t max_integrity_mismatches = 10;
  std::uint32_t expand_depth = 0;          // an ASAR in a folder is expanded even at 0
  bool expands_compressed_files = true;    // false leaves a nested `notes.gz` a leaf; a `.tar.gz` still opens
  bool reads_disk_images = false;          // needs a native_mount permit
  bool tolerates_damaged_members = false;  // a member or nested archive that cannot be read says why
  bool special_files_are_empty = false;    // a device, FIFO or socket is then known by its attribute alone
  bool describes_image = false;            // reads a container image's users and package lists
  // Which container image to open: platforms, tags or digests, with commas between. `no_image` opens the
  // archive or folder as it is stored.
  std::string image;

  bool operator==(const ScanOptions&) const = default;
};

enum class EntryKind : std::uint8_t { file, directory, symlink, slice };
std::string_view name_of(EntryKind kind);

// What the leading bytes say. A Java class is `none`.
enum class Magic : std::uint8_t { none, elf, mach_o, mach_o_universal, pe };

// An entry whose bytes are not those that its container declares.
struct IntegrityContradiction {
  // Of the whole entry; if only a block hash is wrong, of the first such block.
  Digest declared;
  Digest observed;
  std::optional<std::uint64_t> block;

  bool operator==(const IntegrityContradiction&) const = default;
};

struct ScannedEntry {
  static constexpr std::size_t max_attributes = 16;

  // From the root, in NFC, and unique in its scan. The members of an expanded archive and the slices
  // of a universal binary lie under the path of that file: `app.asar/main.js`, `libz.dylib/arm64`.
  std::string path;
  EntryKind kind = EntryKind::file;
  Magic magic = Magic::none;
  bool executable = false;
  bool encrypted = false;
  bool unpacked = false;  // its bytes lie beside its ASAR
  bool expanded = false;  // its members or slices follow it
  // Of an expanded archive: each of its bytes is in one of the entries that follow it, or only says when,
  // by whom, in what order and how tightly they were packed.
  bool accounted = false;
  // No member, but bytes beside them under a name of ours: `app.jar/[before archive]`.
  bool outside_members = false;

  std::optional<std::uint32_t> mode;       // the 07777 bits, where the format records them
  std::optional<std::uint32_t> container;  // index of the expanded file that holds it; none under the root
  std::optional<std::uint64_t> declared_size;
  std::optional<std::uint64_t> compressed_size;

  std::optional<Digest> sha256;  // of a file or slice whose bytes were read
  std::uint64_t size = 0;        // of those bytes

  std::optional<std::string> link_target;
  std::string capabilities;  // as getcap prints them: "cap_net_raw=ep"
  // "root", "www-data(33)", "www-data" or "33". Empty unless an installer applies it or a set-id bit uses it.
  std::string owner;
  std::string group;
  // What else the system acts on, sorted: "access ACL: user:33:rwx", "character device 1:3".
  std::vector<std::string> attributes;
  std::string ambiguity;  // a sentence: why tools disagree on what this entry is
  // A sentence. Without `sha256`, why a file's bytes are unavailable; with it, why an archive that
  // should have been expanded was not. Of a folder, why it could not be listed.
  std::string limitation;
  std::optional<IntegrityContradiction> contradiction;

  // In a container image. Both count from 1 in the lists of its ImageFacts, and 0 is none.
  std::uint32_t layer = 0;
  std::uint32_t package = 0;

  bool operator==(const ScannedEntry&) const = default;
};

// Whether two owners or groups, as an entry spells them, may differ. One format has numbers, another names.
bool accounts_differ(std::string_view left, std::string_view right);
bool is_root_account(std::string_view account);

struct Scan {
  // The reader that listed the entries: directory, zip, ipa, apk, asar, tar, deb, rpm, cpio, 7z,
  // pkg, iso, dmg, squashfs, gzip, xz, zstd, bzip2, mach-o-universal. Empty for any other file.
  std::string format;
  Magic magic = Magic::none;
  std::optional<Digest> sha256;  // none for a folder
  std::uint64_t size = 0;
  bool accounted = false;                   // as of an entry
  std::vector<ScannedEntry> entries;        // in scan order
  std::vector<std::string> limitations;     // what the entries leave out, such as an unapproved disk image
  std::shared_ptr<const ImageFacts> image;  // if the entries are those of a container image

  bool operator==(const Scan&) const = default;
};

// One file to fetch. "." is the root file itself.
struct WantedEntry {
  std::string path;
  bool decompress = false;  // read through gzip, xz, zstd or bzip2 if that is what the file is
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> length;  // none for all that follows `offset`
};

struct FetchedEntry {
  std::string unavailable;  // why there are no bytes, as a sentence; empty if there are
  Digest sha256;            // of the whole entry as stored: compare it with the scan's
  bool decompressed = false;
  Magic magic = Magic::none;
  std::uint64_t full_size = 0;  // of the whole entry, after any decompression
  std::uint64_t position = 0;   // of the wanted range in the file that holds the batch
  std::uint64_t length = 0;
};

// The `reason` of an artifact failure, which decides its code and category.
enum class ArtifactFault : std::uint8_t { limit, path, format, io, integrity, unavailable };

Failure artifact_failure(ArtifactFault fault, std::string message, std::string remedy);

}  // namespace rea
