#include "workers/artifact/member_table.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "ipc/shared/text.h"
#include "workers/artifact/names.h"

namespace rea::artifact {
namespace {

using Row = MemberTable::Row;

// Unpacking leaves the last copy of a name, so a first one must not hide its setuid bit.
void take_permissions(ScannedEntry& first, const ScannedEntry& last) {
  first.mode = last.mode;
  first.executable = last.executable;
  first.capabilities = last.capabilities;
  first.owner = last.owner;
  first.group = last.group;
  first.attributes = last.attributes;
  if (!last.ambiguity.empty()) first.ambiguity = last.ambiguity;
}

bool asks_for_more(const ScannedEntry& link, const ScannedEntry& holder) {
  return (link.mode.value_or(0) & ~holder.mode.value_or(0) & (S_ISUID | S_ISGID | S_IWOTH)) != 0 ||
         (!link.capabilities.empty() && link.capabilities != holder.capabilities) ||
         (!link.attributes.empty() && link.attributes != holder.attributes);
}

void share_content(Row& link, const Row& holder, Budget& budget, const ScanLimits& limits) {
  ScannedEntry& entry = link.member.entry;
  const ScannedEntry own = std::exchange(entry, holder.member.entry);
  const std::string& path = entry.path = own.path;
  link_to_file(entry, own);
  link.contents = holder.contents;
  for (ScannedEntry& inner : link.contents) {
    inner.path.replace(0, holder.member.entry.path.size(), path);
    budget.admit(inner.path);
    check_path_length(limits, inner.path);
    check_path_depth(limits, inner.path);
  }
}

// Unless an installer applies it, an owner is only whoever packed the file.
void drop_idle_owners(ScannedEntry& entry) {
  const std::uint32_t mode = entry.kind == EntryKind::file ? entry.mode.value_or(0) : 0;
  if ((mode & S_ISUID) == 0) entry.owner.clear();
  if ((mode & S_ISGID) == 0) entry.group.clear();
}

// True of a hard link until it has been given the content of its target.
bool lacks_content(const ScannedEntry& entry) {
  return entry.kind == EntryKind::file && !entry.sha256 && entry.limitation.empty();
}

bool has_same_content(const ScannedEntry& left, const ScannedEntry& right) {
  if (left.kind != right.kind || left.outside_members != right.outside_members) return false;
  if (left.kind == EntryKind::file) return left.sha256 && left.sha256 == right.sha256 && !right.contradiction;
  return left.link_target == right.link_target;
}

}  // namespace

void link_to_file(ScannedEntry& file, const ScannedEntry& link) {
  file.owner = link.owner;
  file.group = link.group;
  file.ambiguity = link.ambiguity;
  file.outside_members = link.outside_members;
  file.layer = link.layer;
  file.package = link.package;
  if (!asks_for_more(link, file)) return;
  take_permissions(file, link);
  file.ambiguity =
      "It is a hard link with other permissions than its target. Some tools, dpkg among them, give them to "
      "both.";
}

void append_with_contents(Entries& entries, ScannedEntry file, Entries contents) {
  const auto position = static_cast<std::uint32_t>(entries.size());
  entries.push_back(std::move(file));
  for (ScannedEntry& inner : contents) {
    inner.container = inner.container ? position + 1 + *inner.container : position;
    entries.push_back(std::move(inner));
  }
}

Row& MemberTable::add(Member member) {
  Row& row = rows_.emplace_back(Row{.member = std::move(member)});
  const auto [first, is_new] = by_path_.emplace(row.member.entry.path, &row);
  if (!is_new) row.repeats = first->second;
  if (!row.member.copy_of.empty()) row.repeats = by_path_.at(row.member.copy_of);
  return row;
}

Row& MemberTable::target_of(const Row& link) {
  const auto found = by_path_.find(link.member.hard_link);
  if (found == by_path_.end() || found->second == &link ||
      found->second->member.entry.kind == EntryKind::directory) {
    throw unreadable(link.member.entry.path,
                     Damage(fmt::format("it is a hard link to {}, which is no file of the archive",
                                        quote(link.member.hard_link))));
  }
  return *found->second;
}

// A tar stores the bytes with the first name of a file, and a cpio with the last.
void MemberTable::resolve_hard_links(Budget& budget) {
  const ScanLimits& limits = options_.limits;
  std::vector<std::pair<Row*, Row*>> links;
  for (Row& row : rows_)
    if (!row.member.hard_link.empty()) links.emplace_back(&row, &target_of(row));
  // Sharing rewrites the paths that the index refers to.
  by_path_.clear();
  for (const auto& [link, target] : links)
    if (link->member.entry.size > 0 && target->member.entry.size == 0)
      share_content(*target, *link, budget, limits);
  for (const auto& [link, target] : links) {
    if (link->member.entry.size > 0) continue;
    if (lacks_content(target->member.entry)) {
      throw unreadable(link->member.entry.path,
                       Damage(fmt::format("it is a hard link to {}, which is itself a later link",
                                          quote(link->member.hard_link))));
    }
    share_content(*link, *target, budget, limits);
  }
}

// Beneath a link, an entry would be unpacked wherever that link points.
void MemberTable::check_ancestors() {
  std::string_view checked_parent;
  for (Row& row : rows_) {
    const std::string_view path = row.member.entry.path;
    const std::string_view parent = path.substr(0, path.rfind('/') + 1);
    if (parent == std::exchange(checked_parent, parent)) continue;
    for (std::size_t slash = 0; (slash = parent.find('/', slash + 1)) != std::string_view::npos;) {
      const auto found = by_path_.find(path.substr(0, slash));
      if (found == by_path_.end() || found->second->member.entry.kind == EntryKind::directory) continue;
      std::string sentence =
          fmt::format("The entry {} lies beneath {}, which is a {} and not a folder.", quote(path),
                      quote(found->first), name_of(found->second->member.entry.kind));
      // Beneath an archive that was opened, it could take the path of a member.
      if (!options_.tolerates_damaged_members || found->second->member.entry.expanded)
        throw_ambiguous(std::move(sentence));
      row.member.entry.ambiguity = std::move(sentence);
      checked_parent = {};
    }
  }
}

// Afterwards only the rows to be dropped still have `repeats`.
void MemberTable::settle_repeats() {
  for (const Row& row : rows_) {
    if (row.repeats == nullptr || has_same_content(row.repeats->member.entry, row.member.entry)) continue;
    if (row.member.copy_of.empty()) throw_repeated_name(row.member.entry.path);
    row.repeats->is_disputed = true;
  }
  for (Row& row : rows_) {
    if (row.repeats == nullptr || !row.repeats->is_disputed || row.member.copy_of.empty()) continue;
    row.repeats = nullptr;
    row.member.entry.ambiguity =
        "The archive has this name more than once, with different content. Tools disagree on which copy "
        "counts.";
  }
}

Entries MemberTable::finish(Budget& budget, bool applies_owners) && {
  check_ancestors();
  for (const Row& row : rows_) {
    if (row.repeats == nullptr || !row.member.hard_link.empty()) continue;
    ScannedEntry& first = row.repeats->member.entry;
    if (lacks_content(first) || has_same_content(first, row.member.entry))
      take_permissions(first, row.member.entry);
  }
  resolve_hard_links(budget);
  settle_repeats();
  std::size_t count = 0;
  for (const Row& row : rows_) count += 1 + row.contents.size();
  Entries entries;
  entries.reserve(count);
  for (; !rows_.empty(); rows_.pop_front()) {
    Row& row = rows_.front();
    if (row.repeats != nullptr) continue;
    if (!applies_owners) drop_idle_owners(row.member.entry);
    append_with_contents(entries, std::move(row.member.entry), std::move(row.contents));
  }
  return entries;
}

}  // namespace rea::artifact
