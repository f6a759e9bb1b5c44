#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/artifact/budget.h"
#include "workers/artifact/formats.h"

namespace rea::artifact::images {

// From its first few names alone, since every tar and folder is asked.
bool looks_like_image(const Root& root);

// The digest that a file's name declares, if it is or begins with one.
std::optional<Digest> digest_in_name(std::string_view path);

// "DIGEST", or "DIGEST.manifest.json" for a manifest that an index lists.
inline constexpr std::string_view skopeo_manifest_suffix = ".manifest.json";
bool is_skopeo_blob(std::string_view path);

// The files of an archive or a folder that may hold images, hashed, and open to any thread in any order.
class Store {
 public:
  struct File {
    Member member;                // with a normal path; a hard link has the bytes of its target
    std::optional<Source> place;  // in an archive
    struct stat status{};         // in a folder, when it was hashed

    [[nodiscard]] const ScannedEntry& entry() const { return member.entry; }
  };

  Store(const Root& root, const ScanOptions& options, Activity& activity);

  // Through links. Null unless there is a file whose bytes were read.
  [[nodiscard]] const File* find(std::string_view path) const;
  [[nodiscard]] StreamPtr open(const File& file) const;
  // As `skopeo copy ... dir:` writes it: one manifest or index, with each blob beside it.
  [[nodiscard]] bool is_skopeo_folder() const;

  std::deque<File> files;  // in scan order
  std::vector<std::string> limitations;
  bool is_accounted = true;

 private:
  void list_folder(const FolderAccess& folder);
  void list_archive(Source archive);
  // Null if it has no bytes of its own to read.
  File* add(Container& container, Member member, std::optional<std::uint64_t> packed);
  void spool(Stream& content, File& file);

  ScanOptions options_;
  Budget budget_;
  ContainerPtr folder_;
  std::optional<Spool> spool_;  // for what is not stored as it is
  std::map<std::string, const File*, std::less<>> by_path_;
};

}  // namespace rea::artifact::images
