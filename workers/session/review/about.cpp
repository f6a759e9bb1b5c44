// What a package is: its outermost manifest's word for it, what it offers and what it needs.

#include <algorithm>
#include <map>
#include <set>

#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"
#include "workers/session/review/review.h"

namespace rea::review {
namespace {

using content::Topic;

// A manifest that lies deeper is that of something bundled, or of one project among several.
constexpr std::ptrdiff_t deepest_own_manifest = 2;

std::ptrdiff_t depth_of(const ReviewedFile& file) {
  return std::ranges::count(file.entry().path, '/');
}

// An installer's own record comes before a language's, which its payload may hold.
const ReviewedFile* own_manifest(std::span<const ReviewedFile> files) {
  const auto order = [](const ReviewedFile& file) {
    return std::pair(!is_one_of(file.profile.identity->ecosystem, {"conda", "Debian", "RPM"}),
                     depth_of(file));
  };
  const ReviewedFile* best = nullptr;
  bool has_rival = false;
  for (const ReviewedFile& file : files) {
    const auto& identity = file.profile.identity;
    if (!identity || identity->name.empty() || depth_of(file) > deepest_own_manifest) continue;
    if (best == nullptr || order(file) < order(*best)) {
      best = &file;
      has_rival = false;
    } else if (order(file) == order(*best)) {
      has_rival |= folder_of(file.entry().path) != folder_of(best->entry().path);
    }
  }
  return has_rival ? nullptr : best;
}

void append_observed(explain::Fact& fact, const ReviewedFile& file, Topic topic) {
  for (const content::Observation& observation : file.report->observations) {
    if (observation.topic != topic) continue;
    fact.values.insert(fact.values.end(), observation.values.begin(), observation.values.end());
    fact.more += observation.total - observation.values.size();
  }
}

// Each value is cut at `separator`, and only the part before or after it is kept, once.
void keep_part(explain::Fact& fact, std::string_view separator, bool keeps_head) {
  std::set<std::string> seen;
  std::vector<std::string> parts;
  for (const std::string& value : fact.values) {
    const std::size_t at = value.find(separator);
    std::string part =
        keeps_head || at == value.npos ? value.substr(0, at) : value.substr(at + separator.size());
    if (part.starts_with("./")) part.erase(0, 2);
    if (seen.insert(part).second) parts.push_back(std::move(part));
  }
  fact.values = std::move(parts);
}

bool is_analysed(const ReviewedFile& file) {
  return !file.programs.empty() || file.is_bytecode() ||
         is_one_of(file.profile.language, {"JavaScript", "Python", "shell", "Ruby"});
}

explain::Fact kinds_of_code(std::span<const ReviewedFile> files, bool analysed) {
  std::map<std::string, std::uint64_t> counts;
  for (const ReviewedFile& file : files) {
    if (file.is_only_context || is_analysed(file) != analysed) continue;
    if (!file.programs.empty()) {
      ++counts["native"];
    } else if (!file.profile.language.empty()) {
      ++counts[file.profile.language];
    }
  }
  std::multimap<std::uint64_t, std::string, std::greater<>> by_count;
  for (const auto& [language, count] : counts) by_count.emplace(count, language);
  explain::Fact fact{analysed ? "Code files" : "Code in which calls are not recognised"};
  for (const auto& [count, language] : by_count) fact.values.push_back(counted(count, "") + " " + language);
  return fact;
}

}  // namespace

About about(std::span<const ReviewedFile> files) {
  About result;
  explain::Fact commands{"Commands"};
  explain::Fact entry_points{"Entry points"};
  explain::Fact dependencies{"Depends on"};
  const ReviewedFile* manifest = own_manifest(files);
  if (manifest != nullptr) result.identity = *manifest->profile.identity;
  const bool installs_to_prefix = is_one_of(result.identity.ecosystem, {"conda", "Debian", "RPM"});
  for (const ReviewedFile& file : files) {
    const std::string& path = file.entry().path;
    if (installs_to_prefix && file.entry().kind != EntryKind::directory &&
        is_one_of(file_name(folder_of(path)), {"bin", "sbin"}) &&
        file.use.runs == content::Trigger::entry_point)
      commands.values.emplace_back(file_name(path));
    if (manifest == nullptr || !file.report || folder_of(path) != folder_of(manifest->entry().path)) continue;
    if (file.profile.identity && result.identity.description.empty())
      result.identity.description = file.profile.identity->description;
    // A lock file lists what the manifest's own list comes to.
    if (&file != manifest && file_name(path).ends_with(".json") && result.identity.ecosystem == "npm")
      continue;
    append_observed(commands, file, Topic::command_added);
    append_observed(entry_points, file, Topic::entry_point);
    append_observed(dependencies, file, Topic::dependency_added);
  }
  keep_part(commands, ": ", true);
  // What `require` or `java -jar` starts comes first.
  std::ranges::stable_partition(entry_points.values, [](const std::string& value) {
    return value.starts_with("main") || value.starts_with("exports: ") ||
           value.starts_with("exports > .: ") || value.starts_with("exports > . > default");
  });
  std::erase_if(entry_points.values,
                [](const std::string& value) { return value.starts_with("class-path"); });
  keep_part(entry_points, ": ", false);
  std::erase_if(entry_points.values, [](const std::string& value) {
    return value == "false" || value == "*" || value.ends_with("package.json");
  });
  std::erase_if(dependencies.values,
                [](const std::string& value) { return value.starts_with(content::override_mark); });
  keep_part(dependencies, " ", true);
  result.facts = {kinds_of_code(files, true), kinds_of_code(files, false), std::move(commands),
                  std::move(entry_points), std::move(dependencies)};
  std::erase_if(result.facts, [](const explain::Fact& fact) { return fact.values.empty(); });
  return result;
}

}  // namespace rea::review
