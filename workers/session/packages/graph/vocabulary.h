#pragma once

// The words that an artifact graph may use. They enter digests and stored files.

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string_view>

namespace rea::vocabulary {

using Word = std::string_view;

inline constexpr auto node_kinds = std::to_array<Word>(
    {"container", "dynamic-library", "entitlements", "executable", "framework", "javascript", "native-addon",
     "package-metadata", "plist", "resource", "source-map", "universal-slice", "unknown"});

inline constexpr auto container_formats = std::to_array<Word>(
    {"7z",          "apk",  "ar",       "asar", "bzip2",   "cab",      "cpio", "deb",  "directory",
     "dmg",         "gzip", "ipa",      "iso",  "lz4",     "makeself", "msi",  "nsis", "pkg",
     "pyinstaller", "rpm",  "squashfs", "tar",  "vmlinuz", "xz",       "zip",  "zstd"});

inline constexpr auto leaf_formats =
    std::to_array<Word>({"elf", "entitlements", "file", "hopper", "javascript", "javascript-bundle", "mach-o",
                         "mach-o-universal", "pe", "plist", "source-map", "unknown"});

inline constexpr auto content_states = std::to_array<Word>({"embedded", "materialized", "virtual"});

inline constexpr auto relations = std::to_array<Word>(
    {"contains", "derived-from", "embeds", "extracts", "loads", "maps-source", "slice-of"});

inline constexpr auto architectures = std::to_array<Word>({"arm", "arm64", "x86", "x86_64"});

// In the order of HashStatus and of EntryKind.
inline constexpr auto hash_statuses =
    std::to_array<Word>({"verified", "mismatched", "unavailable", "not-hashed-limit"});
inline constexpr auto entry_kinds = std::to_array<Word>({"file", "directory", "symlink", "slice"});

// The list's own copy of `text`, which outlives every graph.
inline std::optional<Word> find(std::span<const Word> words, std::string_view text) {
  const auto found = std::find(words.begin(), words.end(), text);
  return found == words.end() ? std::nullopt : std::optional(*found);
}

inline std::optional<Word> find_format(std::string_view text) {
  const std::optional<Word> leaf = find(leaf_formats, text);
  return leaf ? leaf : find(container_formats, text);
}

}  // namespace rea::vocabulary
