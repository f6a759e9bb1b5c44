#include "workers/content/reach/tree.h"

#include <algorithm>
#include <numeric>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"

namespace rea::content {
namespace {

constexpr std::size_t base_effort = 50'000'000;
constexpr std::size_t effort_per_file = 2000;
constexpr int most_hops = 8;

// In lower case, without "." and "..". Above a gap is anywhere.
std::string folded(std::string_view path) {
  std::string result;
  result.reserve(path.size());
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(part.size() + 1, path.size()));
    if (part == "..") {
      if (file_name(result).find('*') == std::string_view::npos) {
        result.resize(folder_of(result).size());
      } else {
        result = "*";
      }
    } else if (!part.empty() && part != "." && !(part == "*" && result == "*" && !path.empty())) {
      if (!result.empty()) result += '/';
      result += part;
    }
  }
  return ascii_lower(result);
}

}  // namespace

std::string_view top_folder(std::span<const PackageFile> files) {
  std::string_view top;
  for (const PackageFile& file : files) {
    const std::string_view path = file.entry.path;
    if (path.starts_with('[')) continue;  // bytes outside an archive's members
    if (top.empty()) top = path.substr(0, path.find('/') + 1);
    if (top.empty() || !path.starts_with(top)) return {};
  }
  return top;
}

bool fits(std::string_view text, std::string_view pattern) {
  std::size_t gap = pattern.find('*');
  if (gap == pattern.npos) return text == pattern;
  if (!text.starts_with(pattern.substr(0, gap))) return false;
  text.remove_prefix(gap);
  for (pattern.remove_prefix(gap + 1); (gap = pattern.find('*')) != pattern.npos;
       pattern.remove_prefix(gap + 1)) {
    const std::size_t at = text.find(pattern.substr(0, gap));
    if (at == text.npos) return false;
    text.remove_prefix(at + gap);
  }
  return text.ends_with(pattern);
}

Tree::Tree(std::span<const PackageFile> files, std::vector<std::string> places)
    : files_(files),
      places_(std::move(places)),
      sorted_(files.size()),
      effort_left_(base_effort + effort_per_file * files.size()) {
  for (FileId file = 0; file < size(); ++file) {
    places_[file] = ascii_lower(places_[file]);
    by_name_.emplace(file_name(places_[file]), file);
    if (files[file].entry.link_target) links_.emplace(places_[file], file);
    effort_left_ += files[file].bytes.value_or("").size();
  }
  std::iota(sorted_.begin(), sorted_.end(), 0);
  std::ranges::stable_sort(sorted_, {}, [&](FileId file) { return std::string_view(places_[file]); });
}

void Tree::spend(std::size_t effort) {
  if (effort > effort_left_) throw Exhausted();
  effort_left_ -= effort;
}

FileIds Tree::find(std::string_view pattern, Gaps gaps) {
  return find_folded(folded(pattern), gaps, most_hops);
}

FileIds Tree::find_folded(const std::string& pattern, Gaps gaps, int hops_left) {
  spend(1 + pattern.size() / 32);
  const bool starts_anywhere = pattern.starts_with("*/");
  const bool may_cross_folders = gaps == Gaps::across_folders || pattern.find('*') == pattern.npos;
  const auto depth = may_cross_folders ? 0 : std::ranges::count(pattern, '/');
  FileIds found;
  const auto consider = [&](FileId file) {
    const std::string_view place = places_[file];
    spend(1);
    if (starts_anywhere
            ? fits(place, pattern) || fits(place, std::string_view(pattern).substr(2))
            : fits(place, pattern) && (may_cross_folders || std::ranges::count(place, '/') == depth)) {
      found.push_back(file);
    }
  };
  const std::string_view name = file_name(pattern);
  const std::string_view prefix = std::string_view(pattern).substr(0, pattern.find('*'));
  if (starts_anywhere && name.find('*') == name.npos) {
    const auto [first, last] = by_name_.equal_range(name);
    for (auto entry = first; entry != last; ++entry) consider(entry->second);
    std::ranges::sort(found);
  } else if (prefix.size() < pattern.size() || by_name_.contains(name)) {
    const auto place_of = [&](FileId file) { return std::string_view(places_[file]); };
    for (auto file = std::ranges::lower_bound(sorted_, prefix, {}, place_of);
         file != sorted_.end() &&
         (prefix.size() < pattern.size() ? places_[*file].starts_with(prefix) : places_[*file] == prefix);
         ++file) {
      consider(*file);
    }
  }
  if (links_.empty() || hops_left == 0) return found;
  for (std::string_view folder = folder_of(prefix); !folder.empty(); folder = folder_of(folder)) {
    const auto link = links_.find(folder);
    if (link == links_.end()) continue;
    const FileIds beyond =
        find_folded(folded(target_of(link->second) + pattern.substr(folder.size())), gaps, hops_left - 1);
    found.insert(found.end(), beyond.begin(), beyond.end());
    break;
  }
  return found;
}

std::vector<std::string_view> Tree::contested_places() const {
  std::vector<std::string_view> places;
  for (std::size_t at = 1; at < sorted_.size(); ++at) {
    const std::string& place = places_[sorted_[at]];
    if (place == places_[sorted_[at - 1]] && (places.empty() || places.back() != place))
      places.push_back(place);
  }
  return places;
}

std::string Tree::target_of(FileId link) const {
  const std::string& target = *files_[link].entry.link_target;
  return target.starts_with('/') ? "*" + target : std::string(folder_of(places_[link])) + "/" + target;
}

}  // namespace rea::content
