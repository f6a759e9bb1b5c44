#include "workers/content/reach/survey.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"
#include "workers/content/bytecode.h"
#include "workers/content/ecosystems/ecosystem.h"
#include "workers/content/ecosystems/python_bytecode.h"
#include "workers/content/module_code.h"
#include "workers/content/reach/walk.h"
#include "workers/content/signals.h"

namespace rea::content {
namespace {

using Files = std::span<const PackageFile>;

bool is_npm_tarball(Files files) {
  const std::string manifest = std::string(top_folder(files)) + "package.json";
  return std::ranges::any_of(files, [&](const PackageFile& file) {
    return file.entry.path == "package/package.json" ||
           (file.entry.path == manifest && manifest != "package.json");
  });
}

// npm drops the first component of every path, whatever it is.
std::vector<std::string> places_of(Files files, bool drops_any_top) {
  const bool drops_top = drops_any_top || !top_folder(files).empty();
  std::vector<std::string> places;
  for (const PackageFile& file : files) {
    const std::string& path = file.entry.path;
    places.push_back(installed_place(drops_top ? path.substr(path.find('/') + 1) : path));
  }
  return places;
}

struct Package {
  Package(Files files, bool is_for_npm, ReferenceCache& cache)
      : places(places_of(files, is_for_npm)), tree(files, places), uses(walk(tree, places, cache)) {}

  std::vector<std::string> places;
  Tree tree;
  std::vector<Use> uses;
};

bool is_wheel_metadata(std::string_view path, std::string_view name) {
  return file_name(path) == name && folder_of(path).ends_with(".dist-info") &&
         std::ranges::count(path, '/') == 1;
}

// A wheel is unpacked over whatever is there, the installer's own modules included.
void mark_replaced_installers(const Package& before, Package& after) {
  if (std::ranges::none_of(after.places,
                           [](const std::string& place) { return is_wheel_metadata(place, "WHEEL"); }))
    return;
  for (const char* module : {"pip/", "setuptools/", "wheel/", "_distutils_hack/"}) {
    if (std::ranges::any_of(before.places,
                            [&](const std::string& place) { return place.starts_with(module); }))
      continue;
    for (FileId file = 0; file < after.tree.size(); ++file)
      after.uses[file].shadows |= after.tree.place_of(file).starts_with(module);
  }
}

// Uninstalling deletes what a wheel's RECORD lists, so one that lists the files of others is more than
// checksums.
void mark_overreaching_records(Package& package) {
  std::unordered_set<std::string_view> paths;
  for (FileId file = 0; file < package.tree.size(); ++file) paths.insert(package.tree[file].entry.path);
  for (FileId record = 0; record < package.tree.size(); ++record) {
    if (!is_wheel_metadata(package.tree[record].entry.path, "RECORD")) continue;
    for (std::string_view text = package.tree[record].bytes.value_or(""); !text.empty();) {
      const std::string_view line = take_line(text);
      if (!line.empty() && !paths.contains(line.substr(0, line.find(','))))
        package.uses[record].read = std::max(package.uses[record].read, Trigger::imported);
    }
  }
}

void mark_shadows(const Package& before, Package& after) {
  // Linux has both xt_dscp.ko and xt_DSCP.ko, in a folder that is named after each release.
  const auto in_any_release = [](std::string_view place) {
    std::string folder(folder_of(place));
    std::erase_if(folder, [](char letter) { return letter >= '0' && letter <= '9'; });
    return folder.append("/").append(file_name(place));
  };
  std::set<std::string> old_contests;
  for (const std::string_view place : before.tree.contested_places())
    old_contests.insert(in_any_release(place));
  const std::vector<std::string_view> contests = after.tree.contested_places();
  const std::vector<bool> planted = find_planted_bytecode(after.tree);
  for (FileId file = 0; file < after.tree.size(); ++file) {
    const std::string_view place = after.tree.place_of(file);
    Use& use = after.uses[file];
    const bool is_inert = !is_code(use.role) && use.role != Role::data;
    use.shadows = planted[file] || (!is_inert && std::ranges::binary_search(contests, place) &&
                                    !old_contests.contains(in_any_release(place)));
  }
}

// Only such a file is judged by what the old package could do.
bool has_new_code(const Package& before, const Package& after) {
  std::unordered_map<std::string_view, Trigger> old_code;
  for (FileId file = 0; file < before.tree.size(); ++file) {
    if (is_code(before.uses[file].role)) old_code.emplace(before.places[file], before.uses[file].runs);
  }
  for (FileId file = 0; file < after.tree.size(); ++file) {
    const Use& use = after.uses[file];
    const auto old = old_code.find(after.places[file]);
    if (is_code(use.role) &&
        (old == old_code.end() || (use.runs >= Trigger::unasked && use.runs > old->second)))
      return true;
  }
  return false;
}

std::set<Topic> abilities_of(const Package& package) {
  std::set<Topic> abilities;
  for (FileId file = 0; file < package.tree.size(); ++file) {
    const auto& [entry, bytes] = package.tree[file];
    if (!bytes || entry.is_program || is_bytecode(*bytes) || !is_code(package.uses[file].role)) continue;
    for (const Sighting& sighting : find_capabilities(entry.path, *bytes)) abilities.insert(sighting.topic);
  }
  return abilities;
}

// They decide only the rank of what is added, so the old bytecode is read no further than that needs.
void add_bytecode_abilities(std::set<Topic>& abilities, const Package& before, const Package& after) {
  const auto topics_in = [](const PackageFile& file) {
    std::set<Topic> topics;
    bool is_partial = false;
    if (file.bytes && is_module_code(*file.bytes)) {
      for (const ModuleCode::Call& call : read_module_code(file.entry.path, *file.bytes).calls)
        if (!call.caller.empty()) topics.insert(call.topic);
    }
    if (!file.bytes || !is_bytecode(*file.bytes)) return topics;
    for (const Sighting& sighting : find_bytecode_capabilities(*file.bytes, is_partial))
      topics.insert(sighting.topic);
    return topics;
  };
  if (before.tree.size() == 0) return;
  std::set<std::string_view> old_names;
  for (FileId file = 0; file < before.tree.size(); ++file)
    old_names.insert(file_name(before.tree[file].entry.path));
  std::set<Topic> wanted;
  for (FileId file = 0; file < after.tree.size(); ++file) {
    if (!old_names.contains(file_name(after.tree[file].entry.path)))
      wanted.merge(topics_in(after.tree[file]));
  }
  for (FileId file = 0; file < before.tree.size() && !std::ranges::includes(abilities, wanted); ++file)
    abilities.merge(topics_in(before.tree[file]));
}

}  // namespace

Survey survey(Files files) {
  const std::size_t old_count =
      std::ranges::partition_point(files, [](const PackageFile& file) { return !file.entry.is_new; }) -
      files.begin();
  const Files old_files = files.first(old_count);
  const Files new_files = files.subspan(old_count);
  // A new tarball cannot shed npm's rules by ceasing to look like one.
  const bool was_for_npm = is_npm_tarball(old_files);
  const auto is_top_manifest = [](const PackageFile& file) {
    return file_name(file.entry.path) == "package.json" && std::ranges::count(file.entry.path, '/') == 1;
  };
  const bool is_for_npm =
      is_npm_tarball(new_files) || (was_for_npm && std::ranges::any_of(new_files, is_top_manifest));

  ReferenceCache cache;
  Package before(old_files, was_for_npm, cache);
  Package after(new_files, is_for_npm, cache);
  mark_shadows(before, after);
  mark_replaced_installers(before, after);
  mark_overreaching_records(after);

  Survey result;
  if (has_new_code(before, after)) result.old_abilities = abilities_of(before);
  add_bytecode_abilities(result.old_abilities, before, after);
  result.uses = std::move(before.uses);
  for (Use& use : after.uses) {
    if (use.via) *use.via += old_count;
    result.uses.push_back(std::move(use));
  }
  return result;
}

}  // namespace rea::content
