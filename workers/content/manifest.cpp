#include "workers/content/manifest.h"

#include <algorithm>

#include "ipc/paths.h"
#include "ipc/text.h"
#include "ipc/words.h"
#include "workers/content/fragments.h"
#include "workers/content/keys.h"
#include "workers/content/pattern.h"
#include "workers/content/signals.h"

namespace rea::content {
namespace {

using Fields = std::multimap<std::string, std::string>;

// The first stanza of "Name: value" lines, by lower-cased name.
Fields read_fields(std::string_view text) {
  Fields fields;
  auto last = fields.end();
  for (std::string_view line = take_line(text); !line.empty(); line = take_line(text)) {
    const std::size_t colon = line.find(':');
    if (line.starts_with(' ') || line.starts_with('\t')) {
      if (last != fields.end()) last->second += line;
    } else if (colon != line.npos) {
      last = fields.emplace(ascii_lower(line.substr(0, colon)), trim(line.substr(colon + 1)));
    }
  }
  return fields;
}

std::string field(const Fields& fields, const std::string& name) {
  const auto found = fields.find(name);
  return found == fields.end() ? std::string() : found->second;
}

// "libc6 (>= 2.34)", "idna>=2.5"
void add_requirement(Manifest& manifest, std::string_view requirement) {
  requirement = trim(requirement);
  const std::string_view name = requirement.substr(0, requirement.find_first_of(" (<>=!~;[@"));
  if (name.empty()) return;
  std::string& constraint = manifest.dependencies[std::string(name)];
  constraint += (constraint.empty() ? "" : ", ") + std::string(trim(requirement.substr(name.size())));
}

Manifest read_debian_control(std::string_view text) {
  const Fields fields = read_fields(text);
  const std::string version = field(fields, "version");
  const std::string without_epoch = version.substr(version.find(':') + 1);
  Manifest manifest{.name = field(fields, "package"),
                    .versions = {version, without_epoch, without_epoch.substr(0, without_epoch.rfind('-'))}};
  static const Pattern requirement("[^,|]+");
  for (const char* kind : {"pre-depends", "depends", "recommends"}) {
    requirement.each_match(field(fields, kind), [&](std::string_view item) {
      add_requirement(manifest, item);
      return true;
    });
  }
  return manifest;
}

Manifest read_python_metadata(std::string_view text) {
  const Fields fields = read_fields(text);
  Manifest manifest{.name = field(fields, "name"), .versions = {field(fields, "version")}};
  const auto [first, last] = fields.equal_range("requires-dist");
  for (auto entry = first; entry != last; ++entry) add_requirement(manifest, entry->second);
  return manifest;
}

Manifest read_jar_manifest(std::string_view text) {
  const Fields fields = read_fields(text);
  return {.name = field(fields, "implementation-title"),
          .versions = {field(fields, "implementation-version"), field(fields, "bundle-version")}};
}

std::optional<Manifest> read_bundle_info(std::string_view bytes) {
  const std::optional<KeyedValues> values = flatten_plist(bytes);
  if (!values) return std::nullopt;
  Fields fields;
  for (const auto& [key, value] : *values) {
    if (value.starts_with('"')) fields.emplace(key, value.substr(1, value.size() - 2));
  }
  return Manifest{
      .name = field(fields, "CFBundleIdentifier"),
      .versions = {field(fields, "CFBundleShortVersionString"), field(fields, "CFBundleVersion")}};
}

std::optional<Manifest> read_manifest(std::string_view path, std::string_view text) {
  const std::string rooted = "/" + std::string(path);
  if (rooted.ends_with("/package.json")) return read_npm_manifest(text);
  if (rooted.ends_with("/DEBIAN/control")) return read_debian_control(text);
  if (rooted.ends_with("/PKG-INFO") || rooted.ends_with(".dist-info/METADATA"))
    return read_python_metadata(text);
  if (rooted.ends_with("/META-INF/MANIFEST.MF")) return read_jar_manifest(text);
  if (rooted.ends_with("/Info.plist")) return read_bundle_info(text);
  return std::nullopt;
}

// A version excuses differences in other files, so it must not be able to spell code.
bool is_version(std::string_view text) {
  static const Pattern version(R"((\d+:)?\d[\w.+~-]{0,63})");
  return RE2::FullMatch(text, version);
}

std::vector<Substitution> version_changes(const Manifest& before, const Manifest& after) {
  std::vector<Substitution> changes;
  for (std::size_t index = 0; index < std::min(before.versions.size(), after.versions.size()); ++index) {
    const Substitution change{before.versions[index], after.versions[index], Noise::version};
    if (change.before != change.after && is_version(change.before) && is_version(change.after) &&
        std::find(changes.begin(), changes.end(), change) == changes.end()) {
      changes.push_back(change);
    }
  }
  return changes;
}

std::vector<std::string> set_anew(const Manifest::Table& before, const Manifest::Table& after) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : after) {
    const auto old = before.find(name);
    if (old == before.end()) {
      entries.push_back(name + ": " + value);
    } else if (old->second != value) {
      entries.push_back(name + ": " + value + " (was: " + old->second + ")");
    }
  }
  return entries;
}

void compare_dependencies(Report& report, const Manifest& before, const Manifest& after) {
  // A URL, a path, a GitHub shorthand or an alias: the name no longer says what is installed.
  static const Pattern elsewhere(R"(://|^(git|github|gitlab|bitbucket|gist|file|link|npm)[:@]|^[\w.~-]*/)");
  std::vector<std::string> from_url, added, changed, removed;
  for (const auto& [name, constraint] : after.dependencies) {
    const auto old = before.dependencies.find(name);
    const bool is_new = old == before.dependencies.end();
    if (!is_new && old->second == constraint) continue;
    const std::string requirement(trim(name + " " + constraint));
    // Debian pins the packages of one source to their common version.
    const bool is_in_step = !is_new && old->second == "(= " + before.versions.front() + ")" &&
                            constraint == "(= " + after.versions.front() + ")";
    if (RE2::PartialMatch(constraint, elsewhere)) {
      from_url.push_back(requirement);
    } else if (is_new) {
      added.push_back(requirement);
    } else if (!is_in_step) {
      changed.push_back(name + " " + old->second + " → " + constraint);
    }
  }
  for (const auto& [name, constraint] : before.dependencies) {
    if (!after.dependencies.contains(name)) removed.push_back(name);
  }
  observe(report, Topic::dependency_from_url, std::move(from_url));
  observe(report, Topic::dependency_added, std::move(added));
  observe(report, Topic::dependency_changed, std::move(changed));
  observe(report, Topic::dependency_removed, std::move(removed));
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

}  // namespace

void compare_manifests(Report& report, std::string_view path, std::optional<std::string_view> before,
                       std::string_view after) {
  const std::optional<Manifest> current = read_manifest(path, after);
  if (!current) {
    if (file_name(path) == "package.json") report.caveats.insert(Caveat::malformed);
    return;
  }
  const Manifest previous = (before ? read_manifest(path, *before) : std::nullopt).value_or(Manifest());

  report.package_name = utf8_prefix(current->name, max_line_bytes);
  report.versions = version_changes(previous, *current);
  for (const auto& [hook, command] : current->install_scripts) report.install_commands += command + "\n";
  report.install_commands.resize(std::min(report.install_commands.size(), max_line_bytes));

  observe(report, Topic::install_script, set_anew(previous.install_scripts, current->install_scripts));
  if (!before && !current->name.empty() && !current->versions.front().empty()) {
    observe(report, Topic::package_added, {current->name + " " + current->versions.front()});
  }
  compare_dependencies(report, previous, *current);
  observe(report, Topic::command_added, set_anew(previous.commands, current->commands));
}

void compare_entitlements(Report& report, std::string_view before, std::string_view after) {
  const std::set<std::string> old_set = entitlements_in(before);
  const std::set<std::string> new_set = entitlements_in(after);
  observe(report, Topic::entitlement_gained, missing_from(old_set, new_set));
  observe(report, Topic::entitlement_lost, missing_from(new_set, old_set));
}

}  // namespace rea::content
