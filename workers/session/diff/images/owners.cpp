#include "workers/session/diff/images/owners.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ipc/image.h"
#include "ipc/shared/words.h"
#include "workers/session/diff/images/entries.h"
#include "workers/session/diff/package.h"
#include "workers/session/diff/ranking.h"

namespace rea::explain {
namespace {

// What an image's databases list.
struct Installed {
  std::map<std::string_view, std::string> versions;  // by name; rpm can install several
  bool is_complete = true;
};

// A package without a version stands for those of a database that could not be read.
Installed installed_in(const ImageFacts& image) {
  std::map<std::string_view, std::set<std::string_view>> all;
  for (const auto& [name, version] : image.packages) all[name].insert(version);
  Installed installed;
  for (const auto& [name, versions] : all) {
    std::string& text = installed.versions[name];
    // Every file of the package gets a copy of this.
    constexpr std::size_t longest = 1024;
    for (const std::string_view version : versions)
      if (text.size() < longest) text.append(text.empty() ? "" : " and ").append(version);
    if (text.empty()) installed.is_complete = false;
  }
  return installed;
}

Owner owner_of(const ImageFacts::Package& package, const Installed& before, const Installed& after) {
  const auto& [name, version] = package;
  if (version.empty()) return {name};
  const auto was = before.versions.find(name);
  const auto now = after.versions.find(name);
  const bool is_new = was == before.versions.end();
  if (is_new || now == after.versions.end()) {
    if (!(is_new ? before : after).is_complete)
      return {fmt::format("{} {}, unknown in the {} image", name, version, is_new ? "old" : "new")};
    return {fmt::format("{} {}, {}", name, version, is_new ? "new" : "removed"), true};
  }
  if (was->second != now->second) return {fmt::format("{} {} → {}", name, was->second, now->second), true};
  return {fmt::format("{} {}, the same version in both", name, now->second)};
}

bool may_go_behind_package(const Finding& finding) {
  return finding.level() >= Level::medium && finding.kind != Kind::not_examined &&
         finding.kind != Kind::unopened;
}

void list_other_files(Finding& leader) {
  std::set<std::string_view> seen;
  std::vector<std::string> paths;
  for (const std::string& path : leader.paths) {
    if (seen.insert(path).second) paths.push_back(path);
  }
  leader.paths.clear();
  if (paths.size() == 1) return;
  leader.summary += fmt::format("{}{} of its package", leader.summary.empty() ? "" : "; ",
                                counted(paths.size() - 1, "more file"));
  leader.add_fact("Its other files", {paths.begin() + 1, paths.end()});
  leader.paths = std::move(paths);
}

}  // namespace

Owners owners_of(const std::array<Package, 2>& packages, std::span<const Examination> files) {
  Owners owners;
  if (!packages[0].image || !packages[1].image) return owners;
  const Installed before = installed_in(*packages[0].image);
  const Installed after = installed_in(*packages[1].image);
  for (const Examination& file : files) {
    const Package& package = packages[file.pair.after != nullptr ? 1 : 0];
    if (const std::uint32_t number = package_of(file.pair.latest(), package.entries))
      owners.emplace(file.pair.path(), owner_of(package.image->packages[number - 1], before, after));
  }
  return owners;
}

void name_owners(std::vector<Finding>& findings, const Owners& owners) {
  for (Finding& finding : findings) {
    if (const auto owner = owners.find(finding.path); owner != owners.end())
      finding.facts.insert(finding.facts.begin(), {"Package", {owner->second.label}});
  }
}

std::vector<Finding> grouped_by_owner(std::vector<Finding> ranked, const Owners& owners) {
  std::vector<Finding> others;
  std::vector<Finding> leaders;
  std::map<std::string_view, std::size_t> positions;
  for (Finding& finding : ranked) {
    const auto owner = owners.find(finding.path);
    if (owner == owners.end() || !owner->second.is_updated || !may_go_behind_package(finding)) {
      others.push_back(std::move(finding));
      continue;
    }
    const auto [position, is_first] = positions.try_emplace(owner->second.label, leaders.size());
    if (is_first) leaders.push_back(std::move(finding));
    leaders[position->second].paths.push_back(owner->first);
  }
  std::vector<Finding> findings = grouped(std::move(others));
  for (Finding& leader : leaders) {
    list_other_files(leader);
    findings.push_back(std::move(leader));
  }
  // Within a level, what no update explains comes first.
  std::ranges::stable_sort(findings, {}, &Finding::level);
  return findings;
}

}  // namespace rea::explain
