#include "workers/session/diff/images/entries.h"

#include <algorithm>
#include <optional>

#include "ipc/image.h"
#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"
#include "workers/rpm/folders.h"

namespace rea::explain {
namespace {

// A scan lists it as an empty file, since no folder can lie outside the members.
void restore_root_folder(ScannedEntry& entry) {
  entry.kind = EntryKind::directory;
  entry.sha256.reset();
}

bool is_rpm_database(std::string_view path) {
  return std::ranges::count(rpm_database_folders, folder_of(path)) > 0 &&
         is_one_of(file_name(path),
                   {"rpmdb.sqlite", "rpmdb.sqlite-shm", "rpmdb.sqlite-wal", "Packages.db", "Packages"});
}

// A file of dpkg's or RPM's database. In a package, one would tamper with the system's. In an image, it only
// records an installation that is over, and runs nothing.
bool is_installation_record(const ScannedEntry& entry) {
  return entry.layer != 0 && (entry.path.starts_with("var/lib/dpkg/") || is_rpm_database(entry.path));
}

}  // namespace

std::vector<ScannedEntry> take_unseen(std::vector<ScannedEntry>& entries) {
  std::vector<ScannedEntry> seen;
  std::vector<ScannedEntry> unseen;
  std::vector<std::optional<std::uint32_t>> new_positions;
  for (ScannedEntry& entry : entries) {
    const std::string& path = entry.path;
    if (path == image_path::root) {
      restore_root_folder(entry);
      entry.outside_members = false;
    }
    const bool is_apart = path == image_path::config || path.starts_with(image_path::records) ||
                          path.starts_with(image_path::deleted);
    const bool stays =
        entry.container ? new_positions[*entry.container].has_value() : !is_apart || !entry.ambiguity.empty();
    new_positions.push_back(stays ? std::optional(static_cast<std::uint32_t>(seen.size())) : std::nullopt);
    if (stays && entry.container) entry.container = new_positions[*entry.container];
    // An archive's digest speaks for its members.
    if (stays || !entry.container) (stays ? seen : unseen).push_back(std::move(entry));
  }
  entries = std::move(seen);
  return unseen;
}

void restore_roots_of_tars(std::span<ScannedEntry> entries) {
  for (ScannedEntry& entry : entries) {
    if (entry.outside_members && entry.kind == EntryKind::file && entry.sha256 && entry.size == 0 &&
        file_name(entry.path) == image_path::root)
      restore_root_folder(entry);
  }
}

bool is_root_of_tar(const ScannedEntry& entry) {
  return entry.outside_members && entry.kind == EntryKind::directory;
}

content::SurveyedFile as_surveyed(const ScannedEntry& entry, bool is_new) {
  return {entry.path, is_new, entry.magic != Magic::none, entry.link_target, is_installation_record(entry)};
}

content::Use use_of_entry(const ScannedEntry& entry, content::Use surveyed) {
  // A system's own scripts name these files all the time, so a guess is not enough.
  if (!is_installation_record(entry) || (surveyed.runs != content::Trigger::none && !surveyed.is_guess))
    return surveyed;
  // A maintainer's script would run if its package were removed, so it is still compared as code.
  const bool is_data = !entry.executable;
  // As in any manifest, the addresses in the rest are for people.
  return {.role = is_data ? content::Role::data : content::Role::code, .is_manifest = is_data};
}

std::uint32_t package_of(const ScannedEntry& entry, std::span<const ScannedEntry> entries) {
  const ScannedEntry* outermost = &entry;
  while (outermost->container) outermost = &entries[*outermost->container];
  return outermost->package;
}

}  // namespace rea::explain
