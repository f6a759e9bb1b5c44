#include "workers/artifact/search/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "ipc/path_glob.h"
#include "ipc/shared/text.h"
#include "workers/artifact/member_bytes.h"
#include "workers/artifact/names.h"
#include "workers/artifact/scanner.h"
#include "workers/artifact/search/file_search.h"
#include "workers/artifact/unread_parts.h"

namespace rea::artifact {
namespace {

// Files end in any order, so which matches fall on the page is known only after the scan. It describes this
// many in case they do; a page that needs others costs a second scan.
constexpr std::int64_t most_matches_in_case = 20'000;

using Keeps = std::function<bool(std::uint64_t)>;

// What is known of one content, whichever paths have it.
struct Searched {
  FileMatches matches;
  bool begins_like_archive = false;
  std::string packed_part;  // a sentence, if the file holds packed data that a scan passes over
};

// Shows a file's bytes to a search on their way to the scan.
class SearchedStream final : public Stream {
 public:
  SearchedStream(StreamPtr input, std::string_view name, FileSearch search,
                 std::function<void(Searched)> done)
      : input_(std::move(input)), name_(name), search_(std::move(search)), done_(std::move(done)) {}

  std::string_view next() override {
    const std::string_view chunk = input_->next();
    if (!chunk.empty()) {
      search_.add(chunk);
      unread_.add(chunk);
    } else if (done_) {
      std::exchange(done_, nullptr)({.matches = search_.finish(),
                                     .begins_like_archive = may_be_container(unread_.head(), name_),
                                     .packed_part = unread_.finish()});
    }
    return chunk;
  }

  [[nodiscard]] std::optional<Source> source() const override { return input_->source(); }

 private:
  StreamPtr input_;
  std::string name_;
  FileSearch search_;
  std::function<void(Searched)> done_;
  UnreadPartFinder unread_;
};

// An archive's members speak for it. A universal binary speaks for its slices.
bool is_searchable(const ScannedEntry& entry) {
  return entry.kind == EntryKind::file && entry.sha256 &&
         (!entry.expanded || entry.magic == Magic::mach_o_universal);
}

class PackageSearch {
 public:
  PackageSearch(const Root& root, const ScanOptions& options, const SearchQuery& query, Activity& activity)
      : root_(root), options_(options), query_(query), activity_(activity), pattern_(query) {
    if (!query.glob.empty()) glob_.emplace(query.glob);
  }

  SearchResult run(Scan& scanned) && {
    const Keeps in_case = [this, wanted = query_.per_file ? 1 : query_.offset + query_.limit](
                              std::uint64_t number) { return number < wanted && spare_matches_-- > 0; };
    scanned =
        scan_with([&](const ScannedEntry& entry) { return matches_glob(entry.path) ? in_case : nullptr; });
    result_.root_sha256 = scanned.sha256;
    if (scanned.format.empty() || scanned.format == "mach-o-universal") {
      search_root(scanned);
    } else {
      entries_ = scanned.entries;
      select_files();
      // A hard link, or an archive that the glob names, has its bytes under paths that the glob passed over.
      std::set<Digest> missed;
      for (const ScannedEntry* file : files_)
        if (!searched_.contains(*file->sha256)) missed.insert(*file->sha256);
      search_again(missed, [&](const Digest&) { return Keeps(in_case); });
      for (const std::string& limitation : scanned.limitations) note_unread(".", limitation);
      if (!scanned.accounted && scanned.limitations.empty()) note_unread(".", unaccounted);
      for (const ScannedEntry& entry : entries_) note_gaps(entry);
    }
    fill_page();
    return std::move(result_);
  }

 private:
  static constexpr const char* unaccounted =
      "The archive may hold bytes that belong to none of its members. Only the members were searched.";

  [[nodiscard]] bool matches_glob(std::string_view path) const { return !glob_ || glob_->matches(path); }

  // `choose` gives nothing for a file that is not to be searched.
  Scan scan_with(const std::function<Keeps(const ScannedEntry&)>& choose) {
    const Watch watch = [&](StreamPtr bytes, const ScannedEntry& entry) -> StreamPtr {
      Keeps keeps = choose(entry);
      if (!keeps) return bytes;
      return std::make_unique<SearchedStream>(
          std::move(bytes), entry.path, FileSearch(pattern_, std::move(keeps)),
          [this, &entry](Searched found) { remember(*entry.sha256, std::move(found)); });
    };
    return scan(root_, options_, Reach::everything, activity_, nullptr, watch);
  }

  void remember(const Digest& content, Searched found) {
    const std::lock_guard lock(mutex_);
    Searched& known = searched_[content];
    found.matches.kept.merge(known.matches.kept);
    found.begins_like_archive = found.begins_like_archive || known.begins_like_archive;
    known = std::move(found);
  }

  void search_again(const std::set<Digest>& contents, const std::function<Keeps(const Digest&)>& keeps_of) {
    if (contents.empty()) return;
    std::map<std::string_view, const Digest*> paths;
    for (const ScannedEntry& entry : entries_)
      if (entry.sha256 && contents.contains(*entry.sha256)) paths.emplace(entry.path, &*entry.sha256);
    scan_with([&](const ScannedEntry& entry) {
      const auto wanted = paths.find(entry.path);
      return wanted == paths.end() ? nullptr : keeps_of(*wanted->second);
    });
    if (!std::ranges::all_of(contents, [&](const Digest& content) { return searched_.contains(content); }))
      throw unreadable(root_.name, Changed());
  }

  // A file that is no archive is its own only member, and its page is known beforehand.
  void search_root(const Scan& scanned) {
    if (!matches_glob(root_.name)) return;
    root_entry_ = {.path = ".", .sha256 = scanned.sha256, .size = scanned.size};
    const auto is_on_page = [this](std::uint64_t number) {
      return query_.per_file ? number == 0 : number >= query_.offset && number - query_.offset < query_.limit;
    };
    SearchedStream bytes(stream_of(*root_.file), root_.name, FileSearch(pattern_, is_on_page),
                         [&](Searched found) { remember(*scanned.sha256, std::move(found)); });
    naming_damage(root_.name, [&] {
      for (std::string_view chunk; !(chunk = bytes.next()).empty();) activity_.bytes += chunk.size();
    });
    files_.push_back(&root_entry_);
    if (!scanned.limitations.empty()) root_entry_.limitation = scanned.limitations.front();
    note_gaps(root_entry_);
  }

  void select_files() {
    is_selected_.reserve(entries_.size());
    for (const ScannedEntry& entry : entries_) {
      is_selected_.push_back((entry.container && is_selected_[*entry.container]) || matches_glob(entry.path));
      if (is_selected_.back() && is_searchable(entry)) files_.push_back(&entry);
    }
  }

  [[nodiscard]] std::uint32_t depth_of(const ScannedEntry& entry) const {
    return entry.container ? depth_of(entries_[*entry.container]) + 1 : 0;
  }

  void note_gaps(const ScannedEntry& entry) {
    if (entry.kind == EntryKind::slice || entry.kind == EntryKind::symlink) return;
    const bool is_selected =
        &entry == &root_entry_ || is_selected_[static_cast<std::size_t>(&entry - entries_.data())];
    // What was not opened could hold a file that the glob names.
    if (!is_selected && !glob_->may_match_beneath(entry.path)) return;
    if (!entry.sha256) {
      if (!entry.limitation.empty()) note_unread(entry.path, entry.limitation);
      return;
    }
    if (!is_searchable(entry)) {
      if (!entry.accounted) note_unread(entry.path, unaccounted);
      return;
    }
    const auto known = searched_.find(*entry.sha256);
    const Searched* searched = is_selected ? &known->second : nullptr;
    std::string reason = entry.magic == Magic::mach_o_universal ? "" : entry.limitation;
    if (entry.contradiction) reason = integrity_mismatch(entry).what();
    if (reason.empty() && searched != nullptr) reason = searched->packed_part;
    if (reason.empty() && depth_of(entry) >= options_.expand_depth &&
        (searched == nullptr ? may_be_container({}, entry.path) : searched->begins_like_archive))
      reason = fmt::format("It lies inside {} archives, and deeper ones are not opened.", depth_of(entry));
    if (!reason.empty()) {
      note_unread(entry.path,
                  is_selected ? reason + " Its bytes were searched only as they are stored." : reason);
    } else if (searched != nullptr && searched->matches.has_cut_line) {
      note_unread(
          entry.path,
          fmt::format("It has a line of over {}, in which a match longer than {} is cut or missed.",
                      human_bytes(FileSearch::longest_line), human_bytes(FileSearch::longest_cut_match)));
    }
  }

  void note_unread(const std::string& path, std::string reason) {
    if (result_.unread_count++ >= query_.unread_offset && result_.unread.size() < SearchQuery::max_unread)
      result_.unread.push_back({path, std::move(reason)});
  }

  void fill_page() {
    std::vector<std::pair<const ScannedEntry*, std::uint64_t>> page;  // a file and a match's number in it
    std::map<Digest, std::set<std::uint64_t>> undescribed;
    std::set<Digest> contents;
    std::uint64_t to_skip = query_.offset;
    for (const ScannedEntry* file : files_) {
      const FileMatches& matches = searched_.at(*file->sha256).matches;
      ++result_.files_searched;
      result_.bytes_searched += file->size;
      result_.match_count += matches.count;
      result_.files_matched += matches.count > 0 ? 1 : 0;
      const std::uint64_t listed =
          query_.per_file ? std::min<std::uint64_t>(matches.count, 1) : matches.count;
      std::uint64_t number = std::min(to_skip, listed);
      for (to_skip -= number; number < listed && page.size() < query_.limit; ++number) {
        page.emplace_back(file, number);
        if (matches.kept.contains(number)) continue;
        undescribed[*file->sha256].insert(number);
        contents.insert(*file->sha256);
      }
    }
    search_again(contents, [&](const Digest& content) -> Keeps {
      return [&numbers = undescribed.at(content)](std::uint64_t number) { return numbers.contains(number); };
    });
    for (const auto& [file, number] : page) {
      const FileMatches& matches = searched_.at(*file->sha256).matches;
      if (!matches.kept.contains(number)) throw unreadable(root_.name, Changed());
      SearchMatch& match = result_.matches.emplace_back(matches.kept.at(number));
      match.path = file->path;
      match.count = matches.count;
    }
  }

  const Root& root_;
  const ScanOptions& options_;
  const SearchQuery& query_;
  Activity& activity_;
  SearchPattern pattern_;
  std::optional<PathGlob> glob_;
  std::atomic<std::int64_t> spare_matches_ = most_matches_in_case;

  std::mutex mutex_;
  std::map<Digest, Searched> searched_;

  std::span<const ScannedEntry> entries_;
  ScannedEntry root_entry_;
  std::vector<bool> is_selected_;           // of each entry
  std::vector<const ScannedEntry*> files_;  // the selected ones that have bytes to search
  SearchResult result_;
};

}  // namespace

SearchResult search(const Root& root, const ScanOptions& options, const SearchQuery& query,
                    Activity& activity, Scan& scanned) {
  return PackageSearch(root, options, query, activity).run(scanned);
}

}  // namespace rea::artifact
