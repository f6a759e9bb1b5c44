#include "workers/session/diff/explanation.h"

#include <algorithm>
#include <limits>
#include <unordered_set>

#include "workers/session/diff/changelog.h"
#include "workers/session/diff/images/entries.h"
#include "workers/session/diff/moved_code.h"
#include "workers/session/diff/paths.h"
#include "workers/session/diff/ranking.h"
#include "workers/session/diff/repeats.h"
#include "workers/session/diff/versioned_names.h"

namespace rea::explain {
namespace {

using content::Noise;

// Each is tried on every renamed path.
constexpr std::size_t most_versions = 64;

bool is_unopened(const Finding& finding) {
  return finding.kind == Kind::unopened;
}

// A release often has its changes in several files. The outermost leads, and the others follow the code.
void put_one_changelog_first(std::span<Finding> findings) {
  Finding* first = nullptr;
  for (Finding& finding : findings) {
    if (finding.kind != Kind::advisory) continue;
    if (first == nullptr || std::ranges::count(finding.path, '/') < std::ranges::count(first->path, '/'))
      first = &finding;
  }
  if (first != nullptr) first->weight = std::numeric_limits<int>::max();
}

class Explainer {
 public:
  Explainer(const Examined& examined, const Pairing& pairing) : examined_(examined), pairing_(pairing) {
    for (const EntryPair& pair : pairing.pairs) learn_from_entries(pair);
    for (const Examination& examination : examined.files) {
      has_manifest_ |= examination.use.is_manifest && examination.pair.is_paired();
      if (!examination.report) continue;
      learn_from_manifest(examination.pair.path(), *examination.report);
      if (examination.use.role == content::Role::changelog) changelog_.read(*examination.report);
    }
  }

  Explanation run(Grouping grouping) && {
    std::vector<Finding>& findings = result_.findings = examined_.gaps;
    result_.components = examined_.components;
    for (const Examination& examination : examined_.files) {
      if (!examination.is_only_context) add(examination);
    }
    if (const auto& top = pairing_.renamed_top) {
      findings.push_back(
          {.kind = Kind::moved,
           .path = top->second,
           .old_path = top->first,
           .reason = "Everything has moved to another top folder, and is compared beneath it."});
    }
    // Of two equal packages there is nothing to say.
    if (result_.entries.empty() && std::ranges::all_of(findings, is_unopened)) findings.clear();
    result_.not_examined = std::ranges::count_if(findings, [](const Finding& finding) {
      return finding.kind == Kind::not_examined || finding.kind == Kind::sandbox_violation;
    });
    put_in_reading_order(grouping);
    result_.advisories = std::move(changelog_.advisories);
    return std::move(result_);
  }

 private:
  void learn_from_entries(const EntryPair& pair) {
    for (const ScannedEntry* entry : {pair.before, pair.after}) {
      std::string_view folder = entry != nullptr ? folder_of(entry->path) : "";
      while (!folder.empty() && occupied_folders_.insert(folder).second) folder = folder_of(folder);
    }
    const ScannedEntry* file = pair.after;
    if (file == nullptr || file->kind != EntryKind::file || file->outside_members) return;
    // Windows gives the owner, the group and the others the same rights.
    const std::uint32_t mode = file->mode.value_or(0);
    if (!file->owner.empty() || mode != (mode & 07) * 0111) with_modes_of_unix_.insert(file->container);
  }

  void learn_from_manifest(const std::string& path, const content::Report& report) {
    if (versions_.size() < most_versions)
      versions_.insert(versions_.end(), report.versions.begin(), report.versions.end());
    const auto depth = std::count(path.begin(), path.end(), '/');
    if (report.versions.empty() || depth >= outermost_depth_ || path.find("node_modules/") != path.npos)
      return;
    outermost_depth_ = depth;
    result_.package_name = report.versions.front().package;
    result_.old_version = report.versions.front().before;
    result_.new_version = report.versions.front().after;
  }

  void put_in_reading_order(Grouping grouping) {
    std::vector<Finding>& findings = result_.findings;
    follow_moved_code(findings);
    changelog_.raise_what_it_names(findings, result_.package_name);
    put_one_changelog_first(findings);
    if (grouping == Grouping::alike_as_one) find_repeats(findings);
    for (Finding& finding : findings) {
      if (finding.kind == Kind::removed) finding.hunks.clear();
      complete_reason(finding);
    }
    rank(findings);
    if (grouping == Grouping::alike_as_one)
      findings = grouped_by_owner(std::move(findings), examined_.owners);
    name_owners(findings, examined_.owners);
  }

  void add(const Examination& examination) {
    const EntryPair& pair = examination.pair;
    std::vector<Finding>& findings = result_.findings;
    if ((pair.is_unchanged() || examination.is_in_equal_archives) && !examination.is_newly_used())
      return add_unopened(pair);
    const std::size_t first = findings.size();
    add_metadata_findings(findings, pair);
    for (Finding& finding : std::span(findings).subspan(first)) {
      reconsider_mode(finding, examination);
      reconsider_contradiction(finding, examination);
    }
    const auto is_folder = [](const ScannedEntry* entry) {
      return entry == nullptr || entry->kind == EntryKind::directory;
    };
    if (is_folder(pair.before) && is_folder(pair.after)) return add_empty_folder(pair);

    const std::size_t first_of_content = findings.size();
    std::set<Noise> noise = add_content(examination);
    // What is now run matters even if its bytes could not be fetched to say more.
    if (findings.size() == first_of_content && examination.is_newly_used() && !pair.after->expanded)
      findings.push_back(finding_about(pair, Kind::code, {}));
    for (std::size_t index = first_of_content; index < findings.size(); ++index) {
      Finding& finding = findings[index];
      rank_by_use(finding, examination);
      // Copies of one program or class, at any level.
      if (finding.likeness.empty() && !finding.functions.empty() && examination.has_old_bytes())
        finding.likeness =
            pair.before->sha256->hex() + pair.after->sha256->hex() + std::to_string(index - first);
    }
    if (findings.size() > first) noise.clear();
    if (pair.is_unchanged() || (findings.size() == first && noise.empty() && pair.has_same_content())) return;
    result_.entries.push_back(
        {.path = pair.path(),
         .old_path = pair.is_paired() && pair.match != Match::same_path ? pair.before->path : "",
         .change = change_of(pair),
         .size = pair.latest().size,
         .noise = std::move(noise)});
  }

  // A signature that replaced another cannot be taken off again. But two releases that were packed with the
  // same program, and ship it with no other difference than noise, have the same mismatch.
  static void reconsider_contradiction(Finding& finding, const Examination& examination) {
    const EntryPair& pair = examination.pair;
    if (finding.kind != Kind::contradiction || finding.could_be || !pair.is_paired()) return;
    const auto &before = *pair.before, &after = *pair.after;
    const bool is_same_mismatch = after.unpacked && after.magic != Magic::none && before.contradiction &&
                                  after.contradiction &&
                                  before.contradiction->declared == after.contradiction->declared;
    const bool is_same_program =
        before.sha256 == after.sha256 || (examination.report && !examination.report->noise.empty());
    if (!is_same_mismatch || !is_same_program) return;
    finding.reason += " The mismatch is the same in both packages.";
    finding.could_be = Level::low;
  }

  void reconsider_mode(Finding& finding, const Examination& examination) const {
    if (finding.kind == Kind::world_writable && has_modes_of_windows(*examination.pair.after)) {
      finding.kind = Kind::mode;
      finding.reason = "Is writable by all, like every file of the package, as when it is packed on Windows.";
      finding.likeness = finding.reason;
    }
    // cron and run-parts pass over a script until it is executable.
    if (finding.kind == Kind::made_executable && examination.use.runs == content::Trigger::unasked) {
      finding.kind = Kind::autostart;
      finding.reason = "Has become executable, in a place where the system runs it without being asked.";
    }
  }

  // Only where an installer unpacks the files for one user. A deb's or an RPM's have owners.
  [[nodiscard]] bool has_modes_of_windows(const ScannedEntry& entry) const {
    return has_manifest_ && !with_modes_of_unix_.contains(entry.container);
  }

  // Other folders are spoken for by what they hold.
  void add_empty_folder(const EntryPair& pair) {
    if (pair.match == Match::same_path || occupied_folders_.contains(pair.path()) ||
        is_root_of_tar(pair.latest()))
      return;
    if (pair.is_paired() && is_routine_rename(pair.before->path, pair.after->path, versions_)) return;
    result_.findings.push_back(
        pair.is_paired()        ? finding_about(pair, Kind::moved, "An empty folder was renamed.")
        : pair.after != nullptr ? finding_about(pair, Kind::added, "A new empty folder.")
                                : finding_about(pair, Kind::removed, "No longer in the package."));
  }

  static std::string_view change_of(const EntryPair& pair) {
    if (pair.is_out_of_sight) return "unknown";
    if (!pair.is_paired()) return pair.after != nullptr ? "added" : "removed";
    if (is_unreadable(*pair.before) || is_unreadable(*pair.after)) return "unknown";
    return pair.match != Match::same_path && pair.has_same_content() ? "moved" : "changed";
  }

  static bool is_unreadable(const ScannedEntry& entry) {
    return entry.kind == EntryKind::file && !entry.sha256;
  }

  // Returns the noise that the entry amounts to, if it made no finding.
  std::set<Noise> add_content(const Examination& examination) {
    const EntryPair& pair = examination.pair;
    std::vector<Finding>& findings = result_.findings;
    if (pair.is_out_of_sight) {
      findings.push_back(
          unexamined(examination, "Was in an archive that could not be opened in the new package."));
      findings.back().likeness = "out of sight";
      return {};
    }
    if (examination.is_renumbered) return {Noise::bytecode};
    if (pair.after == nullptr || pair.after->kind == EntryKind::directory) {
      findings.push_back(finding_about(pair, Kind::removed, "No longer in the package."));
      findings.back().hunks = examination.lost_lines;
      return {};
    }
    add_obstacle(examination);
    std::set<Noise> noise;
    if (pair.after->kind == EntryKind::symlink && !pair.has_same_content()) {
      noise = add_link(pair);
    } else if (examination.report && examination.report->noise.empty()) {
      // Of a program that has only come into use, no more is known than that.
      if (pair.has_same_content() && examination.report->form == content::Form::executable) return {};
      add_content_findings(findings, examination, examined_.old_abilities);
      return {};
    } else if (examination.report) {
      noise = examination.report->noise;
      keep_folded(examination);
    } else if (pair.after->expanded && !pair.has_same_content() && examination.obstacle.empty()) {
      noise = add_container(pair);
    }
    // If what names the file kept the old name, or had the new one already, something else is loaded now.
    const bool is_used_alike =
        examination.old_use.runs == examination.use.runs && examination.old_use.read == examination.use.read;
    if (pair.match == Match::versioned_name && is_used_alike &&
        is_routine_rename(pair.before->path, pair.after->path, versions_)) {
      noise.insert(Noise::hashed_name);
    } else if (pair.match == Match::versioned_name || pair.match == Match::moved) {
      findings.push_back(finding_about(pair, Kind::moved, "Moved or renamed, and otherwise the same."));
    }
    return noise;
  }

  void add_obstacle(const Examination& examination) {
    const EntryPair& pair = examination.pair;
    std::string obstacle = examination.obstacle;
    if (obstacle.empty()) obstacle = pair.after->limitation;
    if (obstacle.empty() && pair.before != nullptr) obstacle = pair.before->limitation;
    if (obstacle.empty() && change_of(pair) == "unknown") obstacle = "Its bytes could not be read.";
    if (obstacle.empty()) return;
    Finding finding =
        unexamined(examination, "Could not be examined in full, so what changed in it is unknown.");
    finding.add_fact("Cause", {obstacle});
    finding.likeness = obstacle;
    result_.findings.push_back(std::move(finding));
  }

  void add_unopened(const EntryPair& pair) {
    Finding finding =
        finding_about(pair, Kind::unopened, "Could not be opened, but is byte for byte the same.");
    finding.add_fact("Cause", {pair.after->limitation});
    result_.findings.push_back(std::move(finding));
  }

  void keep_folded(const Examination& examination) {
    Finding finding = finding_about(examination.pair, Kind::data, {});
    finding.hunks = examination.report->hunks;
    finding.has_whole_lines = examination.report->form == content::Form::text;
    if (!finding.hunks.empty()) result_.folded.push_back(std::move(finding));
  }

  std::set<Noise> add_link(const EntryPair& pair) {
    const std::string target = pair.after->link_target.value_or("");
    const std::string old_target = pair.before != nullptr ? pair.before->link_target.value_or("") : "";
    if (folder_of(old_target) == folder_of(target) &&
        old_target.starts_with('/') == target.starts_with('/') &&
        pairing_.renames.contains({std::string(file_name(old_target)), std::string(file_name(target))})) {
      return {Noise::hashed_name};
    }
    Finding finding =
        pair.after->layer == 0 && leaves_package(pair.path(), target)
            ? finding_about(pair, Kind::outside_link, "A link that now leads out of the package.")
            : finding_about(pair, Kind::link,
                            pair.before ? "A link that now leads somewhere else." : "A new link.");
    finding.add_fact("Target", {target});
    if (!old_target.empty()) finding.add_fact("Was", {old_target});
    result_.findings.push_back(std::move(finding));
    return {};
  }

  // Its members speak for an archive only if they account for all of its bytes.
  std::set<Noise> add_container(const EntryPair& pair) {
    if (!pair.after->accounted ||
        (pair.before != nullptr && pair.before->expanded && !pair.before->accounted)) {
      result_.findings.push_back(finding_about(
          pair, Kind::container,
          "The archive's bytes differ, and not all of them are in the entries that were compared."));
      return {};
    }
    const std::string prefix = pair.path() + "/";
    const auto next = std::ranges::partition_point(
        examined_.files, [&](const Examination& other) { return other.pair.path() < prefix; });
    if (next != examined_.files.end() && next->pair.path().starts_with(prefix)) return {};
    if (pair.before != nullptr && pair.before->accounted) return {Noise::compression};
    result_.findings.push_back(finding_about(pair, Kind::container, "An archive with no members."));
    return {};
  }

  const Examined& examined_;
  const Pairing& pairing_;
  std::vector<content::VersionChange> versions_;
  Changelog changelog_;
  std::unordered_set<std::string_view> occupied_folders_;      // in either package
  std::set<std::optional<std::uint32_t>> with_modes_of_unix_;  // the archives of the new package
  bool has_manifest_ = false;
  std::ptrdiff_t outermost_depth_ = 4;
  Explanation result_;
};

}  // namespace

std::string_view Explanation::status() const {
  if (std::ranges::count(findings, Kind::contradiction, &Finding::kind) > 0) return "contradiction";
  if (not_examined > 0) return "unknown";
  if (!std::ranges::all_of(findings, is_unopened)) return "changed";
  return entries.empty() ? "unchanged" : "noise_only";
}

Explanation explain(const Examined& examined, const Pairing& pairing, Grouping grouping) {
  return Explainer(examined, pairing).run(grouping);
}

}  // namespace rea::explain
