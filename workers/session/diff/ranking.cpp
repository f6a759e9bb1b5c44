#include "workers/session/diff/ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "ipc/shared/words.h"
#include "workers/session/diff/paths.h"

namespace rea::explain {
namespace {

// What is no edit of code is placed among the edits by its kind, on the scale of content::Appraisal.
std::int64_t weight_among_medium(const Finding& finding) {
  constexpr std::int64_t above_a_guard = 150;
  constexpr std::int64_t below_a_guard = 70;
  if (is_edit(finding.kind)) return finding.weight;
  switch (finding.kind) {
    case Kind::advisory: return finding.weight;
    // What is known comes before what is not.
    case Kind::not_examined: return std::numeric_limits<int>::min();
    case Kind::notable_file_added:
    case Kind::link: return below_a_guard;
    default: return above_a_guard;
  }
}

// A bundled package, or else the top folder: the unit in which many like files are counted.
std::string_view family_of(std::string_view path) {
  constexpr std::string_view modules = "node_modules/";
  const std::string_view folder = folder_of(path);
  std::size_t start = folder.rfind(modules);
  if (start == folder.npos) return folder.substr(0, folder.find('/'));
  start += modules.size();
  if (folder.substr(start).starts_with('@')) start = std::min(folder.find('/', start), folder.size() - 1) + 1;
  return folder.substr(0, folder.find('/', start));
}

std::string common_folder(const std::vector<std::string>& paths) {
  std::string_view folder = folder_of(paths.front());
  for (const std::string& path : paths) {
    while (!lies_under(path, folder)) folder = folder_of(folder);
  }
  return folder.empty() ? "." : std::string(folder);
}

bool is_counted_by_family(Kind kind) {
  return kind == Kind::code_added || kind == Kind::code_loaded || kind == Kind::line_endings ||
         kind == Kind::unopened || kind == Kind::added || kind == Kind::removed || kind == Kind::moved ||
         kind == Kind::media || kind == Kind::test || kind == Kind::documentation;
}

std::string likeness_of(const Finding& finding) {
  if (is_counted_by_family(finding.kind)) return "in " + std::string(family_of(finding.path));
  if (finding.kind != Kind::notable_file_added) return finding.likeness;
  std::string likeness = finding.reason + std::string(family_of(finding.path));
  for (const std::string& value : finding.facts.front().values) likeness += "\n" + value;
  return likeness;
}

struct FindingGroup {
  Finding leader;
  std::vector<std::string> alike;
  std::vector<std::string> apparently_alike;

  Finding as_one() && {
    if (alike.empty() && apparently_alike.empty()) return std::move(leader);
    std::vector<std::string> paths{leader.path};
    paths.insert(paths.end(), alike.begin(), alike.end());
    paths.insert(paths.end(), apparently_alike.begin(), apparently_alike.end());
    if (is_counted_by_family(leader.kind)) {
      leader = {.kind = leader.kind,
                .path = common_folder(paths),
                .reason = leader.reason,
                .summary = counted(paths.size(), "file")};
      leader.add_fact("Files", paths);
    } else {
      leader.summary += fmt::format("{}likewise in {}", leader.summary.empty() ? "" : "; ",
                                    counted(paths.size() - 1, "more file"));
      leader.add_fact("Likewise", std::move(alike));
      leader.add_fact("Apparently likewise", std::move(apparently_alike));
    }
    leader.paths = std::move(paths);
    return std::move(leader);
  }
};

}  // namespace

void rank(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    const std::int64_t across_kinds = finding.level() == Level::medium ? weight_among_medium(finding) : 0;
    return std::tuple(finding.level(), -across_kinds, finding.kind == Kind::not_examined, finding.kind,
                      -finding.weight, std::string_view(finding.path));
  });
}

std::vector<Finding> grouped(std::vector<Finding> findings) {
  std::vector<FindingGroup> groups;
  std::map<std::tuple<Level, Kind, std::string>, std::size_t> leaders;
  for (Finding& finding : findings) {
    const std::string likeness = likeness_of(finding);
    const auto [leader, is_first] =
        leaders.try_emplace({finding.level(), finding.kind, likeness}, groups.size());
    if (is_first || likeness.empty()) {
      groups.push_back({std::move(finding)});
      continue;
    }
    FindingGroup& group = groups[leader->second];
    (finding.only_seems_alike ? group.apparently_alike : group.alike).push_back(std::move(finding.path));
  }
  findings.clear();
  for (FindingGroup& group : groups) findings.push_back(std::move(group).as_one());
  return findings;
}

}  // namespace rea::explain
