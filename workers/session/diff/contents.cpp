#include "workers/session/diff/contents.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/text.h"
#include "workers/session/catalog/both_sides.h"

namespace rea::explain {
namespace {

using Entries = std::vector<const ScannedEntry*>;

constexpr std::uint64_t most_unchanged_bytes = 256 << 20;
// Stands for a file's path in the request, which must fit in a message.
constexpr std::uint64_t cost_of_a_file = 1024;

// An archive's members speak for it.
bool has_bytes(const ScannedEntry* entry) {
  return entry != nullptr && entry->kind == EntryKind::file && entry->sha256 &&
         entry->size <= content::max_file_bytes && !(entry->expanded && entry->magic == Magic::none);
}

// What does not fit goes unread, and manifests and scripts are small.
Entries in_order_of_need(Entries changed, Entries others) {
  std::ranges::stable_sort(changed, {}, &ScannedEntry::size);
  std::ranges::stable_sort(others, {}, &ScannedEntry::size);
  std::uint64_t bytes = 0;
  for (const ScannedEntry* entry : others) {
    bytes += entry->size + cost_of_a_file;
    if (bytes > most_unchanged_bytes) break;
    changed.push_back(entry);
  }
  return changed;
}

FetchedBatch fetch(const Call& call, Package& package, const Entries& entries, std::uint64_t max_bytes) {
  std::vector<WantedEntry> wanted;
  for (const ScannedEntry* entry : entries)
    wanted.push_back({.path = package.is_single_file ? "." : entry->path});
  FetchedBatch batch = wanted.empty() ? FetchedBatch() : package.reader->fetch(call, wanted, max_bytes);
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const FetchedEntry& fetched = batch.entries[index];
    if (!fetched.unavailable.empty() || fetched.sha256 == entries[index]->sha256) continue;
    throw artifact_failure(ArtifactFault::integrity,
                           fmt::format("{} in {} changed while it was being read.",
                                       quote(entries[index]->path), quote(package.root.path())),
                           "Try again once nothing is writing to it.");
  }
  return batch;
}

}  // namespace

Contents::Contents(const Call& call, std::array<Package, 2>& packages, std::span<const EntryPair> pairs) {
  std::array<Entries, 2> changed;
  std::array<Entries, 2> others;
  for (const EntryPair& pair : pairs) {
    const bool is_same = pair.has_same_content();
    if (has_bytes(pair.after)) (is_same ? others : changed)[1].push_back(pair.after);
    if (has_bytes(pair.before) && !is_same)
      (pair.after != nullptr ? changed : others)[0].push_back(pair.before);
  }
  std::array<Entries, 2> wanted;
  on_both_sides(call, [&](const Call& part, std::size_t side) {
    wanted[side] = in_order_of_need(std::move(changed[side]), std::move(others[side]));
    // The unchanged files that the scan has kept are in the batch already, wanted or not.
    batches_[side] = fetch(part, packages[side], wanted[side], default_fetch_bytes + most_unchanged_bytes);
  });
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t index = 0; index < wanted[side].size(); ++index)
      places_[wanted[side][index]] = {side, index};
  }
  for (const EntryPair& pair : pairs) {
    if (pair.has_same_content() && places_.contains(pair.after))
      places_[pair.before] = places_.at(pair.after);
  }
}

Contents::Contents(const Call& call, Package& package) {
  Entries wanted;
  for (const ScannedEntry& entry : package.entries) {
    if (has_bytes(&entry)) wanted.push_back(&entry);
  }
  wanted = in_order_of_need(std::move(wanted), {});
  batches_[0] = fetch(call, package, wanted, default_fetch_bytes);
  for (std::size_t index = 0; index < wanted.size(); ++index) places_[wanted[index]] = {0, index};
}

std::optional<ByteRange> Contents::range_of(const ScannedEntry& entry) const {
  const auto place = places_.find(&entry);
  if (place == places_.end()) return std::nullopt;
  const FetchedBatch& batch = batches_[place->second.side];
  const FetchedEntry& fetched = batch.entries[place->second.index];
  if (!fetched.unavailable.empty()) return std::nullopt;
  return ByteRange{batch.file.get(), fetched.position, fetched.length};
}

std::string Contents::obstacle_to(const ScannedEntry& entry) const {
  if (const auto place = places_.find(&entry); place != places_.end())
    return batches_[place->second.side].entries[place->second.index].unavailable;
  if (entry.size > content::max_file_bytes) {
    return fmt::format("It has {}, and files over {} are not read.", human_bytes(entry.size),
                       human_bytes(content::max_file_bytes));
  }
  return entry.expanded
             ? "It was an archive in one of the packages."
             : fmt::format("Only {} of unchanged files are read.", human_bytes(most_unchanged_bytes));
}

Fd Contents::file_of(const ScannedEntry& entry) const {
  const Place& place = places_.at(&entry);
  return batches_[place.side].file_of(place.index);
}

}  // namespace rea::explain
