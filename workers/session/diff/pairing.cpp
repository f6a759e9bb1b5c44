#include "workers/session/diff/pairing.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "workers/session/diff/paths.h"
#include "workers/session/diff/versioned_names.h"

namespace rea::explain {
namespace {

using Entries = std::vector<const ScannedEntry*>;

bool is_in_doubt(const ScannedEntry& entry) {
  return entry.contradiction || (entry.kind == EntryKind::file && !entry.sha256);
}

Entries without_slices(std::span<const ScannedEntry> entries) {
  Entries kept;
  for (const ScannedEntry& entry : entries) {
    if (entry.kind != EntryKind::slice) kept.push_back(&entry);
  }
  return kept;
}

// The archives of a package that could not be opened, whose members are unknown rather than gone.
class ClosedArchives {
 public:
  explicit ClosedArchives(std::span<const ScannedEntry> entries) {
    for (const ScannedEntry& entry : entries) {
      if (!entry.limitation.empty()) paths_.insert(entry.path);
    }
  }

  [[nodiscard]] bool may_hold(std::string_view path) const {
    while (!paths_.empty() && !(path = folder_of(path)).empty()) {
      if (paths_.contains(path)) return true;
    }
    return false;
  }

 private:
  std::unordered_set<std::string_view> paths_;
};

// "name/" if every member lies in that one folder.
std::string top_folder(const Entries& entries) {
  const auto member = std::ranges::find(entries, false, &ScannedEntry::outside_members);
  if (member == entries.end()) return {};
  const std::string top = (*member)->path.substr(0, (*member)->path.find('/'));
  const bool holds_all = std::all_of(entries.begin(), entries.end(), [&](const ScannedEntry* entry) {
    if (entry->path.starts_with('[') && (entry->outside_members || entry->container)) return true;
    return lies_under(entry->path, top) && (entry->path != top || entry->kind == EntryKind::directory);
  });
  return holds_all ? top + "/" : std::string();
}

std::string beneath(const ScannedEntry& entry, std::string_view top) {
  std::string_view path = entry.path;
  if (!top.empty() && lies_under(path, folder_of(top))) path.remove_prefix(std::min(top.size(), path.size()));
  return with_plain_conda_parts(path);
}

// Whether a top folder only wraps a release: it is named after a version, or holds the manifest.
bool is_wrapper(const Entries& entries, const std::string& top) {
  const bool is_named_release = without_versions(top) != top && without_versions(top)[0] != '\0';
  return top.empty() || is_named_release || std::ranges::any_of(entries, [&](const ScannedEntry* entry) {
           return entry->path == top + "package.json" || entry->path == top + "PKG-INFO";
         });
}

class EntryMatcher {
 public:
  EntryMatcher(Entries before, Entries after, const Cancellation& cancellation)
      : cancellation_(cancellation), old_(std::move(before)), new_(std::move(after)) {
    choose_top_folders();
  }

  Pairing run() && {
    Pairing pairing;
    if (old_top_ != new_top_ && !(is_wrapper(old_, old_top_) && is_wrapper(new_, new_top_)))
      pairing.renamed_top.emplace(old_top_.empty() ? "." : folder_of(old_top_),
                                  new_top_.empty() ? "." : folder_of(new_top_));
    const auto digest = [](const ScannedEntry& entry) { return entry.sha256 ? entry.sha256->hex() : ""; };
    match(Match::same_path, [](const auto&, std::string_view path) { return "/" + std::string(path); });
    match(Match::versioned_name,
          [&](const auto& entry, auto path) { return without_versions(path) + digest(entry); });
    // A name such as ad7791.ko passes for a hash, so one that stayed the same comes first.
    match(Match::versioned_name, [](const auto&, auto path) {
      return without_versions(folder_of(path)) + '/' + std::string(file_name(path));
    });
    match(Match::versioned_name, [](const auto&, auto path) { return without_versions(path); });
    match(Match::versioned_name,
          [](const auto&, auto path) { return without_versions(without_archive_tags(path)); });
    match(Match::moved, [&](const auto& entry, auto path) {
      return entry.sha256 ? digest(entry) + std::string(file_name(path)) : "";
    });
    match(Match::moved, [&](const auto& entry, auto) { return entry.size > 0 ? digest(entry) : ""; });
    match(
        Match::moved,
        [](const auto& entry, auto path) {
          return entry.sha256 && !entry.outside_members && file_name(path) != "package.json"
                     ? without_versions(file_name(path))
                     : "";
        },
        Ambiguity::leave);
    for (const ScannedEntry* entry : old_) pairs_.push_back({entry, nullptr});
    for (const ScannedEntry* entry : new_) pairs_.push_back({nullptr, entry});
    pairing.pairs = std::move(pairs_);
    return pairing;
  }

 private:
  // An empty key takes no part.
  using KeyOf = std::function<std::string(const ScannedEntry&, std::string_view path)>;
  enum class Ambiguity : std::uint8_t { settle_by_size, leave };

  // Every pass over the entries comes through here.
  [[nodiscard]] std::string visit(const ScannedEntry& entry, std::string_view top) const {
    cancellation_.check();
    return beneath(entry, top);
  }

  // Sets aside the top folder of either side, or of both, if more paths then agree.
  void choose_top_folders() {
    const std::string old_top = top_folder(old_);
    const std::string new_top = top_folder(new_);
    if (old_top == new_top) return;
    std::size_t best = 0;
    for (const std::string& old_choice : {std::string(), old_top}) {
      std::unordered_set<std::string> paths;
      for (const ScannedEntry* entry : old_) paths.insert(without_versions(visit(*entry, old_choice)));
      for (const std::string& new_choice : {std::string(), new_top}) {
        const std::size_t shared = std::count_if(new_.begin(), new_.end(), [&](const ScannedEntry* entry) {
          return entry->kind != EntryKind::directory &&
                 paths.contains(without_versions(visit(*entry, new_choice)));
        });
        if (shared == 0 || shared < best) continue;
        best = shared;
        old_top_ = old_choice;
        new_top_ = new_choice;
      }
    }
  }

  void match(Match how, const KeyOf& key_of, Ambiguity ambiguity = Ambiguity::settle_by_size) {
    if (old_.empty() || new_.empty()) return;
    std::unordered_map<std::string, std::pair<Entries, Entries>> groups;
    for (const auto* entry : old_) groups[key_of(*entry, visit(*entry, old_top_))].first.push_back(entry);
    for (const auto* entry : new_) groups[key_of(*entry, visit(*entry, new_top_))].second.push_back(entry);
    old_.clear();
    new_.clear();
    for (auto& [key, group] : groups) {
      auto& [olds, news] = group;
      const bool is_clear = olds.size() == 1 && news.size() == 1 && olds[0]->size <= 2 * news[0]->size &&
                            news[0]->size <= 2 * olds[0]->size;
      if (!key.empty() && (ambiguity == Ambiguity::settle_by_size || is_clear)) pair_by_size(olds, news, how);
      old_.insert(old_.end(), olds.begin(), olds.end());
      new_.insert(new_.end(), news.begin(), news.end());
    }
  }

  // Pairs in order of size, passing over the surplus of the longer list where a neighbour fits better.
  void pair_by_size(Entries& olds, Entries& news, Match how) {
    const auto by_size = [](const auto* a, const auto* b) {
      return std::tie(a->size, a->path) < std::tie(b->size, b->path);
    };
    const auto gap = [](const auto* a, const auto* b) {
      return std::max(a->size, b->size) - std::min(a->size, b->size);
    };
    std::sort(olds.begin(), olds.end(), by_size);
    std::sort(news.begin(), news.end(), by_size);
    const bool old_is_longer = olds.size() > news.size();
    Entries& longer = old_is_longer ? olds : news;
    Entries& shorter = old_is_longer ? news : olds;
    std::size_t surplus = longer.size() - shorter.size();
    auto next = longer.begin();
    for (const ScannedEntry* entry : shorter) {
      for (; surplus > 0 && gap(next[1], entry) < gap(next[0], entry); --surplus) ++next;
      const ScannedEntry* other = std::exchange(*next++, nullptr);
      pairs_.push_back(old_is_longer ? EntryPair{other, entry, how} : EntryPair{entry, other, how});
    }
    shorter.clear();
    std::erase(longer, nullptr);
  }

  const Cancellation& cancellation_;
  Entries old_;
  Entries new_;
  std::string old_top_;
  std::string new_top_;
  std::vector<EntryPair> pairs_;
};

content::Renames renames_in(const std::vector<EntryPair>& pairs) {
  content::Renames renames;
  for (const EntryPair& pair : pairs) {
    if (pair.match != Match::versioned_name) continue;
    const std::string_view before = file_name(pair.before->path);
    const std::string_view after = file_name(pair.after->path);
    if (before != after && is_build_output(before) && is_build_output(after)) renames.emplace(before, after);
  }
  return renames;
}

}  // namespace

bool EntryPair::has_same_content() const {
  return is_paired() && !is_in_doubt(*before) && !is_in_doubt(*after) && before->kind == after->kind &&
         before->sha256 == after->sha256 && before->link_target == after->link_target;
}

Pairing pair_entries(std::span<const ScannedEntry> before, std::span<const ScannedEntry> after,
                     const Cancellation& cancellation) {
  Pairing pairing = EntryMatcher(without_slices(before), without_slices(after), cancellation).run();
  std::sort(pairing.pairs.begin(), pairing.pairs.end(), [](const EntryPair& a, const EntryPair& b) {
    return a.path() != b.path() ? a.path() < b.path() : a.after == nullptr && b.after != nullptr;
  });
  const ClosedArchives closed(after);
  for (EntryPair& pair : pairing.pairs)
    pair.is_out_of_sight = pair.after == nullptr && closed.may_hold(pair.path());
  pairing.renames = renames_in(pairing.pairs);
  return pairing;
}

FileLists list_files(std::span<const ScannedEntry> before, std::span<const ScannedEntry> after) {
  std::unordered_map<std::string, const ScannedEntry*> old_files;
  for (const ScannedEntry& entry : before) {
    // Of several conda parts with one plain name, all but the first go by their own.
    if (entry.kind == EntryKind::file &&
        !old_files.emplace(with_plain_conda_parts(entry.path), &entry).second)
      old_files.emplace(entry.path, &entry);
  }
  FileLists lists;
  for (const ScannedEntry& entry : after) {
    if (entry.kind != EntryKind::file) continue;
    auto old = old_files.extract(entry.path);
    if (!old) old = old_files.extract(with_plain_conda_parts(entry.path));
    if (!old) {
      lists.added.push_back(entry.path);
    } else if (is_in_doubt(entry) || is_in_doubt(*old.mapped())) {
      lists.unknown.push_back(entry.path);
    } else if (entry.sha256 != old.mapped()->sha256) {
      lists.changed.push_back(entry.path);
    } else {
      ++lists.unchanged;
    }
  }
  const ClosedArchives closed(after);
  for (const auto& [key, entry] : old_files)
    (closed.may_hold(entry->path) ? lists.unknown : lists.removed).push_back(entry->path);
  for (auto* list : {&lists.added, &lists.removed, &lists.changed, &lists.unknown}) {
    std::sort(list->begin(), list->end());
  }
  return lists;
}

}  // namespace rea::explain
