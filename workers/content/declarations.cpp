#include "workers/content/declarations.h"

#include <algorithm>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/android_files.h"
#include "workers/content/capabilities/electron.h"
#include "workers/content/ecosystems/ecosystem.h"
#include "workers/content/keys.h"
#include "workers/content/pattern.h"
#include "workers/content/signals.h"

namespace rea::content {
namespace {

// A version excuses differences in other files, so it must not be able to spell code.
bool is_version(std::string_view text) {
  static const Pattern version(R"((\d+:)?\d[\w.+~-]{0,63})");
  return version.matches(text);
}

std::vector<VersionChange> version_changes(const Manifest& before, const Manifest& after) {
  std::vector<VersionChange> changes;
  for (std::size_t index = 0; index < std::min(before.versions.size(), after.versions.size()); ++index) {
    const VersionChange change{std::string(utf8_prefix(after.name, max_line_bytes)), before.versions[index],
                               after.versions[index]};
    if (change.before != change.after && is_version(change.before) && is_version(change.after) &&
        std::find(changes.begin(), changes.end(), change) == changes.end()) {
      changes.push_back(change);
    }
  }
  return changes;
}

std::vector<std::string> set_anew(const Manifest::Table& before, const Manifest::Table& after,
                                  std::string_view separator = ": ") {
  std::vector<std::string> entries;
  for (const auto& [name, value] : after) {
    const auto old = before.find(name);
    if (old != before.end() && old->second == value) continue;
    std::string& entry = entries.emplace_back(name);
    if (!value.empty()) entry.append(separator).append(value);
    if (old != before.end()) entry += " (was: " + old->second + ")";
  }
  return entries;
}

// A report has room for only so many. Overrides, and settings ("config > name"), matter least.
std::vector<std::string> plain_names_first(std::vector<std::string> entries) {
  std::ranges::stable_partition(entries, [](std::string_view entry) {
    const std::string_view rest = entry.substr(std::min(entry.find(' '), entry.size()));
    return !rest.starts_with(" > ") && !entry.starts_with(override_mark);
  });
  return entries;
}

void compare_dependencies(Report& report, const Manifest& before, const Manifest& after) {
  std::vector<std::string> added, changed, removed;
  for (const auto& [name, constraint] : after.dependencies) {
    const auto old = before.dependencies.find(name);
    if (old == before.dependencies.end()) {
      added.emplace_back(trim(name + " " + constraint));
    } else if (old->second != constraint) {
      changed.push_back(name + " " + old->second + " → " + constraint);
    }
  }
  for (const auto& [name, constraint] : before.dependencies) {
    if (!after.dependencies.contains(name) && !after.sources.contains(name)) removed.push_back(name);
  }
  observe(report, Topic::dependency_from_url,
          plain_names_first(set_anew(before.sources, after.sources, " ")));
  observe(report, Topic::dependency_added, std::move(added));
  observe(report, Topic::dependency_changed, std::move(changed));
  observe(report, Topic::dependency_removed, std::move(removed));
}

// A script that another runs by name is as much an install script as that one.
void adopt_tasks(Manifest& manifest, const Tasks& reached) {
  for (const auto& [name, trigger] : reached) {
    const auto task = manifest.tasks.find(name);
    if (task == manifest.tasks.end()) continue;
    (trigger >= Trigger::unasked ? manifest.install_scripts : manifest.build_scripts).insert(*task);
  }
}

std::set<std::string> entitlements_in(std::string_view plist) {
  std::set<std::string> granted;
  for (const auto& [key, value] : flatten_plist(plist).value_or(KeyedValues())) {
    if (value == "false" || key.empty()) continue;
    const bool is_one_quoted_key = key.starts_with("[\"") && key.find("\"]") == key.size() - 2;
    granted.insert((is_one_quoted_key ? key.substr(2, key.size() - 4) : key) +
                   (value == "true" ? "" : ": " + value));
  }
  return granted;
}

// A report has room for only the start of each, which blanks could fill.
std::vector<std::string> without_padding(std::vector<std::string> scripts) {
  static const Pattern padding(R"(\s{40,})");
  for (std::string& script : scripts) padding.replace_all(script, " [blanks] ");
  return scripts;
}

std::vector<std::string> compare_manifests(Report& report, const Question& question,
                                           std::optional<std::string_view> before, std::string_view after) {
  if (!is_manifest(question.path)) return {};
  std::optional<Manifest> current = read_manifest(question.path, after);
  if (!current) {
    report.caveats.insert(Caveat::malformed);
    return {};
  }
  Manifest previous = (before ? read_manifest(question.path, *before) : std::nullopt).value_or(Manifest());
  adopt_tasks(previous, question.use.tasks);
  adopt_tasks(*current, question.use.tasks);
  report.versions = version_changes(previous, *current);

  const bool is_new_package = !before || (!previous.name.empty() && previous.name != current->name);
  for (const auto& safeguard : previous.safeguards) {
    if (!current->safeguards.contains(safeguard.first)) current->install_scripts.insert(safeguard);
  }
  std::vector<std::string> install_scripts = set_anew(previous.install_scripts, current->install_scripts);
  observe(report, Topic::install_script, without_padding(plain_names_first(install_scripts)));
  observe(report, Topic::build_script,
          without_padding(set_anew(previous.build_scripts, current->build_scripts)));
  if (is_new_package && !current->name.empty() && !current->versions.front().empty()) {
    observe(report, Topic::package_added, {current->name + " " + current->versions.front()});
  }
  compare_dependencies(report, previous, *current);
  observe(report, Topic::command_added, set_anew(previous.commands, current->commands));
  if (before || current->name.empty())
    observe(report, Topic::entry_point, set_anew(previous.entry_points, current->entry_points));
  observe(report, Topic::replaces, set_anew(previous.replaces, current->replaces));
  return install_scripts;
}

}  // namespace

std::vector<std::string> compare_declarations(Report& report, const Question& question,
                                              std::optional<std::string_view> before,
                                              std::string_view after) {
  std::vector<std::string> install_scripts = compare_manifests(report, question, before, after);
  compare_android_declarations(report, question.path, before.value_or(""), after);
  compare_electron_scripts(report, question.path, before, after);
  if (question.path.ends_with(".entitlements") || question.path.ends_with(".xcent"))
    compare_entitlements(report, before.value_or(""), after);
  return install_scripts;
}

void compare_entitlements(Report& report, std::string_view before, std::string_view after) {
  const std::set<std::string> old_set = entitlements_in(before);
  const std::set<std::string> new_set = entitlements_in(after);
  observe(report, Topic::entitlement_gained, missing_from(old_set, new_set));
  observe(report, Topic::entitlement_lost, missing_from(new_set, old_set));
}

}  // namespace rea::content
