#include "workers/artifact/images/store.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/artifact/folder_access.h"
#include "workers/artifact/member_bytes.h"
#include "workers/artifact/names.h"
#include "workers/artifact/readers/readers.h"
#include "workers/artifact/readers/tar_headers.h"
#include "workers/streams/codecs.h"
#include "workers/streams/parallel.h"

namespace rea::artifact::images {
namespace {

constexpr std::size_t glance_bytes = 16 << 10;
constexpr std::string_view skopeo_version = "Directory Transport Version:";

bool is_name_of_image_archives(std::string_view name) {
  while (name.starts_with("./")) name.remove_prefix(2);
  name = name.substr(0, name.find('/'));
  return digest_in_name(name) ||
         is_one_of(name, {"blobs", "index.json", "oci-layout", "manifest.json", "repositories"});
}

bool begins_like_image_archive(Source archive) {
  Cursor content(decompress_if_needed(stream_of(archive), std::make_shared<StrayBytes>()));
  std::string_view head = content.peek(glance_bytes).substr(0, glance_bytes);
  for (; head.size() >= tar_block; head.remove_prefix(tar_block)) {
    if (begins_with_tar_header(head) && is_name_of_image_archives(head.substr(0, head.find('\0'))))
      return true;
  }
  return false;
}

bool has_index_of_images(const FolderAccess& folder) {
  const auto has = [&](const std::string& name) { return S_ISREG(folder.mode_of(name).value_or(0)); };
  if (has("oci-layout")) return true;
  if (!has("manifest.json")) return false;
  const auto begins_with = [&](const std::string& name, std::string_view start) {
    std::string head(glance_bytes, '\0');
    head.resize(read_at(folder.open(name).get(), head, 0));
    return trim(head).starts_with(start);
  };
  // Browser extensions and web applications have one too, which is an object.
  return begins_with("manifest.json", "[") || (has("version") && begins_with("version", skopeo_version));
}

}  // namespace

bool looks_like_image(const Root& root) try {
  return root.file ? begins_like_image_archive(*root.file) : has_index_of_images(*root.folder);
} catch (const Damage&) {
  return false;  // which the plain reader will report
}

std::optional<Digest> digest_in_name(std::string_view path) {
  std::string_view name = file_name(path);
  if (name.starts_with("sha256:")) name.remove_prefix(name.find(':') + 1);
  return Digest::from_hex(name.substr(0, name.find('.')));
}

bool is_skopeo_blob(std::string_view path) {
  if (path.ends_with(skopeo_manifest_suffix)) path.remove_suffix(skopeo_manifest_suffix.size());
  return Digest::from_hex(path).has_value();
}

Store::Store(const Root& root, const ScanOptions& options, Activity& activity)
    : options_(options), budget_(options_.limits, activity) {
  // A layer is a whole file system, so only the files inside it are held to the limit on one entry.
  options_.limits.max_entry_bytes = options.limits.max_total_bytes;
  root.file ? list_archive(*root.file) : list_folder(*root.folder);
}

Store::File* Store::add(Container& container, Member member, std::optional<std::uint64_t> packed) {
  std::string& path = member.entry.path;
  budget_.admit(path);
  path = normal_path(path);
  if (path.empty() && member.entry.kind == EntryKind::directory) return nullptr;
  if (path.empty()) throw Damage("a file has no name");
  check_path_length(options_.limits, path);
  check_path_depth(options_.limits, path);
  if (member.entry.link_target) member.entry.link_target = escape_invalid_utf8(*member.entry.link_target);
  // Unpacking leaves the last copy of a name.
  if (!member.hard_link.empty()) {
    const auto target = by_path_.find(normal_path(member.hard_link));
    if (target == by_path_.end() || member.entry.declared_size > 0U) throw Damage("a hard link is malformed");
    File& link = files.emplace_back(*target->second);
    link.member.entry.path = path;
    by_path_[path] = &link;
    return nullptr;
  }
  File& file = files.emplace_back(File{.member = std::move(member)});
  by_path_[file.entry().path] = &file;
  admit_bytes(container, file.member, packed, budget_, options_);
  return has_bytes(file.member) ? &file : nullptr;
}

void Store::list_folder(const FolderAccess& folder) {
  folder_ = open_folder(folder, options_, [](const std::string&) { return true; });
  ParallelJobs hashing;
  while (auto member = folder_->next()) {
    File* file = add(*folder_, std::move(*member), std::nullopt);
    if (file == nullptr) continue;
    hashing.add([this, file] {
      MemberBytes content(*folder_, file->member, budget_);
      if (const auto source = content.source()) file->status = status_of(source->fd);
      drain(content);
    });
  }
  hashing.finish();
  limitations = folder_->limitations;
}

void Store::list_archive(Source archive) {
  const bool is_compressed = codec_of(archive.read_some(0, codec_magic_size)).has_value();
  const ContainerPtr tar = open_tar(archive);
  while (auto member = tar->next()) {
    File* file = add(*tar, std::move(*member), archive.size);
    if (file == nullptr) continue;
    Member& stored = file->member;
    MemberBytes content(*tar, stored, budget_);
    if (is_compressed || stored.is_sparse || stored.content) {
      spool(content, *file);
    } else {
      drain(content);
      file->place = archive.part(stored.handle, stored.entry.size);
    }
    stored.content = nullptr;
  }
  limitations = tar->limitations;
  is_accounted = tar->is_accounted;
}

// One that does not fit is only hashed: the archive may yet turn out to be no image.
void Store::spool(Stream& content, File& file) {
  if (!spool_) spool_.emplace();
  const std::uint64_t start = spool_->source().size;
  const auto fits = [&] {
    return start + std::max(file.entry().size, file.entry().declared_size.value_or(0)) <= max_spooled_bytes;
  };
  for (std::string_view chunk; !(chunk = content.next()).empty();) {
    if (fits()) spool_->append(chunk);
  }
  if (fits()) file.place = spool_->source().from(start);
}

const Store::File* Store::find(std::string_view path) const {
  constexpr int most_links = 8;
  std::filesystem::path current(path);
  for (int links = 0; links <= most_links; ++links) {
    const auto found = by_path_.find(current.lexically_normal().native());
    if (found == by_path_.end()) break;
    const ScannedEntry& entry = found->second->entry();
    if (!entry.link_target) return entry.sha256 ? found->second : nullptr;
    current = std::filesystem::path(folder_of(entry.path)) / *entry.link_target;
  }
  return nullptr;
}

bool Store::is_skopeo_folder() const {
  const File* version = find("version");
  return version != nullptr && open(*version)->next().starts_with(skopeo_version);
}

StreamPtr Store::open(const File& file) const {
  if (file.place) return stream_of(*file.place);
  if (!folder_) {
    throw artifact_failure(
        ArtifactFault::limit,
        fmt::format("The compressed archive holds over {}, too much to open as an image in memory.",
                    human_bytes(max_spooled_bytes)),
        "Decompress it and open the tar, or pass image=none (--image none) to list it as it is stored.");
  }
  ScannedEntry unused;
  StreamPtr content = folder_->open(file.member.handle, unused);
  if (!is_unchanged(content->source()->fd, file.status)) throw Changed();
  return content;
}

}  // namespace rea::artifact::images
