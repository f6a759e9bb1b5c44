#pragma once

// The entries of a container image, as a review or a comparison treats them.

#include <span>
#include <vector>

#include "ipc/artifact.h"
#include "ipc/content.h"

namespace rea::explain {

// Removes and returns what no container sees or runs: the image's records and its deleted files. What
// runtimes disagree on stays, and so does the root, as a folder like any other.
std::vector<ScannedEntry> take_unseen(std::vector<ScannedEntry>& entries);

// A tar has a root folder too, if its "./" is open to all or has attributes. It stays outside the members.
void restore_roots_of_tars(std::span<ScannedEntry> entries);
bool is_root_of_tar(const ScannedEntry& entry);

content::SurveyedFile as_surveyed(const ScannedEntry& entry, bool is_new);

// What the survey found, unless the file only records an installation and nothing is sure to run it.
content::Use use_of_entry(const ScannedEntry& entry, content::Use surveyed);

// As ScannedEntry::package, but a member of an archive has that of the archive.
std::uint32_t package_of(const ScannedEntry& entry, std::span<const ScannedEntry> entries);

}  // namespace rea::explain
