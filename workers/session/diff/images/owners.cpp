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

using InstalledVersions = std::map<std::string_view, std::string_view>;

InstalledVersions installed_in(const Package& package) {
  InstalledVersions versions;
  if (!package.image) return versions;
  for (const auto& [name, version] : package.image->packages) versions.emplace(name, version);
  return versions;
}

Owner owner_named(std::string_view name, const InstalledVersions& before, const InstalledVersions& after) {
  if (!before.contains(name)) return {fmt::format("{} {}, new", name, after.at(name)), true};
  if (!after.contains(name)) return {fmt::format("{} {}, removed", name, before.at(name)), true};
  if (before.at(name) != after.at(name))
    return {fmt::format("{} {} → {}", name, before.at(name), after.at(name)), true};
  return {fmt::format("{} {}, the same version in both", name, after.at(name))};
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
  const InstalledVersions before = installed_in(packages[0]);
  const InstalledVersions after = installed_in(packages[1]);
  Owners owners;
  if (!packages[0].image || !packages[1].image) return owners;
  for (const Examination& file : files) {
    const Package& package = packages[file.pair.after != nullptr ? 1 : 0];
    if (const std::uint32_t number = package_of(file.pair.latest(), package.entries))
      owners.emplace(file.pair.path(), owner_named(package.image->packages[number - 1].name, before, after));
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
