#include "workers/session/review/image_review.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "ipc/shared/words.h"
#include "workers/session/diff/images/entries.h"
#include "workers/session/diff/images/findings.h"

namespace rea::review {
namespace {

// The greatest first, but for the files of no package.
std::vector<std::string> counts_by_package(const std::map<std::uint32_t, std::uint64_t>& counts,
                                           const ImageFacts& image) {
  std::vector<std::pair<std::uint32_t, std::uint64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto& each) { return std::pair(each.first == 0, each.second); });
  std::vector<std::string> texts;
  for (const auto& [number, count] : sorted)
    texts.push_back(
        fmt::format("{} ({})", number == 0 ? "none" : image.packages[number - 1].name, counted(count, "")));
  return texts;
}

explain::Finding about_setting(explain::Kind kind, explain::Level level, std::string reason) {
  return {
      .kind = kind, .path = std::string(image_path::config), .reason = std::move(reason), .could_be = level};
}

}  // namespace

void describe_image(About& about, const explain::Package& package) {
  const ImageFacts& image = *package.image;
  about.identity = {.ecosystem = "container image", .name = image.name};
  std::vector<explain::Fact> facts{{"Platform", {image.platform, counted(image.layers.size(), "layer")}},
                                   {"User", {explain::spelled_user(image)}}};
  for (const auto& [label, setting] : {std::pair("Entry point", ImageSetting::entry_point),
                                       {"Command", ImageSetting::command},
                                       {"Health check", ImageSetting::health_check},
                                       {"Build triggers", ImageSetting::on_build},
                                       {"Ports", ImageSetting::ports},
                                       {"Environment", ImageSetting::environment}})
    facts.push_back({label, explain::spelled(image, setting)});
  std::map<std::uint32_t, std::uint64_t> counts;
  for (const ScannedEntry& entry : package.entries) {
    if (entry.kind != EntryKind::directory && entry.layer != 0 && !entry.outside_members)
      ++counts[entry.package];
  }
  if (!image.packages.empty()) facts.push_back({"Files by package", counts_by_package(counts, image)});
  std::erase_if(facts, [](const explain::Fact& fact) { return fact.values.empty(); });
  std::ranges::copy_if(about.facts, std::back_inserter(facts), [](const explain::Fact& fact) {
    return !is_one_of(fact.label, {"Commands", "Entry points", "Depends on"});
  });
  about.facts = std::move(facts);
}

std::vector<explain::Finding> image_findings(const explain::Package& package) {
  const ImageFacts& image = *package.image;
  std::vector<explain::Finding> findings;
  // Most images do, so it is a change to root that is high.
  if (image.runs_as_root)
    findings.push_back(about_setting(explain::Kind::runs_as_root, explain::Level::medium, "Runs as root."));
  std::vector<std::string> variables;
  std::ranges::copy_if(image[ImageSetting::environment], std::back_inserter(variables),
                       explain::injects_code);
  if (!variables.empty()) {
    findings.push_back(about_setting(explain::Kind::image_setting, explain::Level::high,
                                     "Makes its programs load code that they did not ask for."));
    findings.back().add_fact("Environment", std::move(variables));
  }
  if (auto finding = explain::deleted_files(package, nullptr)) findings.push_back(std::move(*finding));
  return findings;
}

void group_by_package(std::vector<explain::Finding>& findings, const explain::Package& package) {
  if (package.image->packages.empty()) return;
  std::map<std::string_view, std::uint32_t> owners;
  for (const ScannedEntry& entry : package.entries) {
    if (const std::uint32_t number = explain::package_of(entry, package.entries))
      owners.emplace(entry.path, number);
  }
  const auto owner_of = [&](const explain::Place& place) {
    const auto owner = owners.find(place.path);
    return owner == owners.end() ? 0 : owner->second;
  };
  for (explain::Finding& finding : findings) {
    std::ranges::stable_sort(finding.places, {}, [&](const explain::Place& place) {
      return std::pair(place.level, owner_of(place) != 0);
    });
    std::set<std::string_view> seen;
    std::map<std::uint32_t, std::uint64_t> counts;
    for (const explain::Place& place : finding.places) {
      if (seen.insert(place.path).second) ++counts[owner_of(place)];
    }
    finding.add_fact("Files by package", counts_by_package(counts, *package.image));
  }
}

}  // namespace rea::review
