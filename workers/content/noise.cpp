#include "workers/content/noise.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "ipc/shared/words.h"
#include "workers/content/fragments.h"
#include "workers/content/pattern.h"

namespace rea::content {

// Where two texts differ, after `shared` equal bytes that no rule has used.
struct NoiseProver::Parting {
  std::string_view before;
  std::string_view after;
  std::size_t old_at = 0;
  std::size_t new_at = 0;
  std::size_t shared = 0;
};

// Where the walk goes on.
struct NoiseProver::Step {
  std::size_t old_at = 0;
  std::size_t new_at = 0;
  Noise noise = Noise::version;
};

namespace {

constexpr std::size_t longest_name = 255;
constexpr std::size_t longest_timestamp = 40;

// The end of the line's text before `at`.
std::string_view lead_in(std::string_view text, std::size_t at) {
  const std::size_t length = std::min<std::size_t>(at, 48);
  const std::string_view lead = text.substr(at - length, length);
  return lead.substr(lead.rfind('\n') + 1);
}

bool announces_build_date(std::string_view lead) {
  static const Pattern label(
      R"((?i)(buil[dt]|generated|compiled|packaged)([ _-]?(date|time|timestamp|on|at))?)"
      R"((>|[ \t"']*[:=]?[ \t"']*)$|^\.TH |^#+ ?$)");
  return label.is_in(lead);
}

bool announces_copyright_year(std::string_view lead) {
  static const Pattern label(R"((?i)(copyright(\(c\))?|(^|[^\w)\]])\(c\)) *(\d{4}[ ,-]+)*$)");
  return label.is_in(lead);
}

constexpr const char* any_month = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}";

const Pattern& any_date() {
  static const std::string month = any_month;
  static const std::string day = "(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?";
  static const std::string time = R"(\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z| ?(?:UTC|GMT)| ?[+-]\d\d:?\d\d)?)";
  static const Pattern date(R"(\b(?:(?:\d{4}-\d\d-\d\d|)" + day + R"(\d\d? )" + month + R"( \d{4}|)" + day +
                            month + R"( +\d\d? )" + time + R"( \d{4}|)" + day + month +
                            R"( +(?:\d\d?,? )?\d{4})(?:[T ,]{1,2})" + time + ")?)");
  return date;
}

const Pattern& any_year() {
  static const Pattern year(R"(\b(?:19|20)\d\d\b)");
  return year;
}

std::size_t length_at(const Pattern& pattern, std::string_view text, std::size_t at) {
  return pattern.find(text, at, text.size(), RE2::ANCHOR_START).value_or("").size();
}

std::size_t common_prefix(std::string_view left, std::string_view right) {
  constexpr std::size_t block = 256;
  const std::size_t most = std::min(left.size(), right.size());
  std::size_t length = 0;
  while (length + block <= most && left.substr(length, block) == right.substr(length, block)) length += block;
  while (length < most && left[length] == right[length]) ++length;
  return length;
}

std::string_view line_from(std::string_view text, std::size_t start) {
  return text.substr(start, text.find_first_of("\r\n", start) - start);
}

}  // namespace

NoiseProver::NoiseProver(std::string_view path, Role role, const std::vector<VersionChange>& versions,
                         const Renames& renames)
    : renames_(renames) {
  static const Pattern manifest(R"((^|/)(DEBIAN/control|META-INF/[^/]+\.(MF|SF))$)");
  is_manifest_ = manifest.is_in(path);
  for (const VersionChange& version : versions) versions_.emplace_back(version, path, role);
}

std::optional<std::set<Noise>> NoiseProver::prove(std::string_view before, std::string_view after) const {
  return walk({before, before}, {after, after}, false);
}

std::optional<std::set<Noise>> NoiseProver::prove_in_place(std::string_view before,
                                                           std::string_view after) const {
  return walk({before, before}, {after, after}, true);
}

bool NoiseProver::is_noise(Part before, Part after) const {
  return !before.part.empty() && !after.part.empty() && walk(before, after, false).has_value();
}

bool NoiseProver::only_replaces_version(std::string_view before, std::string_view after,
                                        std::string_view open, std::string_view close) const {
  return std::ranges::any_of(versions_, [&](const OwnVersion& version) {
    const std::string old_form = std::string(open).append(version.change().before).append(close);
    std::string replaced;
    std::string_view rest = before;
    for (std::size_t at = rest.find(old_form); at != rest.npos; at = rest.find(old_form)) {
      replaced.append(rest.substr(0, at)).append(open).append(version.change().after).append(close);
      rest.remove_prefix(at + old_form.size());
    }
    return replaced.append(rest) == after;
  });
}

std::optional<std::set<Noise>> NoiseProver::walk(Part before, Part after, bool in_place) const {
  const std::size_t old_end = before.part.end() - before.whole.begin();
  const std::size_t new_end = after.part.end() - after.whole.begin();
  std::set<Noise> met;
  for (std::size_t old_at = old_end - before.part.size(), new_at = new_end - after.part.size();;) {
    const std::size_t shared = common_prefix(before.whole.substr(old_at, old_end - old_at),
                                             after.whole.substr(new_at, new_end - new_at));
    if (old_at + shared == old_end && new_at + shared == new_end) return met;
    const Parting parting{before.whole, after.whole, old_at + shared, new_at + shared, shared};

    std::optional<Step> step = by_rename(parting);
    if (!step) step = by_version(parting);
    if (!step) step = by_timestamp(parting);
    if (!step && !in_place) step = by_line(parting);
    if (!step || step->old_at > old_end || step->new_at > new_end) return std::nullopt;
    if (in_place && step->old_at != step->new_at) return std::nullopt;
    met.insert(step->noise);
    old_at = step->old_at;
    new_at = step->new_at;
  }
}

std::optional<NoiseProver::Step> NoiseProver::by_version(const Parting& parting) const {
  for (const OwnVersion& version : versions_) {
    const auto& [package, before, after] = version.change();
    for (std::size_t back = 0; back <= std::min(parting.shared, before.size()); ++back) {
      const std::size_t old_at = parting.old_at - back;
      const std::size_t new_at = parting.new_at - back;
      if (version.stands_at(parting.before, old_at, before) &&
          version.stands_at(parting.after, new_at, after))
        return Step{old_at + before.size(), new_at + after.size(), Noise::version};
    }
  }
  return std::nullopt;
}

// The whole file name on each side must be that of one renamed file.
std::optional<NoiseProver::Step> NoiseProver::by_rename(const Parting& parting) const {
  if (renames_.empty()) return std::nullopt;
  const auto is_in_name = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("._-+~").find(c) != std::string_view::npos;
  };
  std::size_t back = 0;
  while (back < std::min(parting.shared, longest_name) &&
         is_in_name(parting.before[parting.old_at - back - 1]))
    ++back;
  const auto name_at = [&](std::string_view text, std::size_t start) {
    text = text.substr(start, longest_name);
    return std::string(text.begin(), std::ranges::find_if_not(text, is_in_name));
  };
  const std::pair names(name_at(parting.before, parting.old_at - back),
                        name_at(parting.after, parting.new_at - back));
  if (!renames_.contains(names)) return std::nullopt;
  return Step{parting.old_at - back + names.first.size(), parting.new_at - back + names.second.size(),
              Noise::hashed_name};
}

// A date is noise only where it is labelled as that of the build: elsewhere it may be a deadline.
std::optional<NoiseProver::Step> NoiseProver::by_timestamp(const Parting& parting) {
  for (std::size_t back = std::min(parting.shared, longest_timestamp) + 1; back-- > 0;) {
    const std::size_t old_at = parting.old_at - back;
    const std::size_t new_at = parting.new_at - back;
    if (old_at >= parting.before.size() ||
        !std::isalnum(static_cast<unsigned char>(parting.before[old_at])) ||
        (old_at > 0 && std::isalnum(static_cast<unsigned char>(parting.before[old_at - 1])))) {
      continue;
    }
    const auto step_over = [&](const Pattern& pattern) -> std::optional<Step> {
      const std::size_t old_length = length_at(pattern, parting.before, old_at);
      if (old_length <= back) return std::nullopt;
      const std::size_t new_length = length_at(pattern, parting.after, new_at);
      if (new_length <= back) return std::nullopt;
      return Step{old_at + old_length, new_at + new_length, Noise::timestamp};
    };
    // The labels come first, so that the costly patterns are seldom compiled.
    const std::string_view lead = lead_in(parting.before, old_at);
    if (auto step = announces_build_date(lead) ? step_over(any_date()) : std::nullopt) return step;
    if (auto step = announces_copyright_year(lead) ? step_over(any_year()) : std::nullopt) return step;
  }
  return std::nullopt;
}

// Lines whose value a tool derives from other files.
std::optional<NoiseProver::Step> NoiseProver::by_line(const Parting& parting) const {
  static const Pattern map_reference(
      R"((//[#@] sourceMappingURL=)(?:[\w.-]+\.map|data:application/json;(?:charset=utf-8;)?base64,[\w+/=]*))");
  static const Pattern derived_field(R"((Installed-Size: |[\w-]+-Digest[\w-]*: )[\w+/=]+)");

  const std::string_view shared = parting.before.substr(parting.old_at - parting.shared, parting.shared);
  const std::size_t back = shared.size() - (shared.rfind('\n') + 1);
  const std::size_t old_at = parting.old_at - back;
  const std::size_t new_at = parting.new_at - back;
  if (old_at > 0 && parting.before[old_at - 1] != '\n') return std::nullopt;
  const std::string_view old_line = line_from(parting.before, old_at);
  const std::string_view new_line = line_from(parting.after, new_at);
  if (old_line == new_line) return std::nullopt;
  // Only the digits of debhelper's own version may differ, so the line does the same wherever it stands.
  static const Pattern helper_stamp(R"((# (?:Triggers|Automatically) added by dh_\w+/)\d+(?:\.\d+)*)");
  if (std::string a, b; old_line.starts_with("# ") && helper_stamp.matches(old_line, &a) &&
                        helper_stamp.matches(new_line, &b) && a == b)
    return Step{old_at + old_line.size(), new_at + new_line.size(), Noise::build_id};
  // Only as the last line is it sure to be a comment, and not the inside of a string.
  const auto is_last = [](std::string_view text, std::size_t end) {
    return text.find_first_not_of(" \r\n", end) == text.npos;
  };
  if (!is_manifest_ && !(is_last(parting.before, old_at + old_line.size()) &&
                         is_last(parting.after, new_at + new_line.size())))
    return std::nullopt;

  std::string old_name;
  std::string new_name;
  const Pattern& rule = is_manifest_ ? derived_field : map_reference;
  if (!rule.matches(old_line, &old_name) || !rule.matches(new_line, &new_name) || old_name != new_name) {
    return std::nullopt;
  }
  return Step{old_at + old_line.size(), new_at + new_line.size(),
              is_manifest_ ? Noise::checksum : Noise::source_map};
}

bool is_checksum_list(std::string_view path, std::string_view text) {
  static const Pattern name(R"((^|/)(DEBIAN/md5sums|[^/]+\.dist-info/RECORD|checksums\.yaml\.gz)$)");
  static const Pattern entry(
      R"([0-9a-f]{32}  .+|[^,]+,(sha\d+=[\w-]+)?,\d*|---|SHA\d+:|  [\w.]+: '?[0-9a-f]+'?)");
  // Uninstalling deletes whatever a RECORD lists, even outside the package.
  static const Pattern outside(R"((?m)^"?/|\.\./)");
  if (!name.is_in(path) || outside.is_in(text)) return false;
  while (!text.empty()) {
    if (!entry.matches(take_line(text))) return false;
  }
  return true;
}

}  // namespace rea::content
