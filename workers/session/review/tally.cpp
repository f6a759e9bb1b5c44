#include "workers/session/review/tally.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"
#include "workers/session/diff/paths.h"

namespace rea::review {
namespace {

using explain::Finding;
using explain::Kind;
using explain::Level;

struct Heading {
  Kind kind;
  std::string_view reason;
  std::string_view unit = "file";  // what its places are
};

// In reading order, within a level.
constexpr auto headings = std::to_array<Heading>({
    {Kind::contradiction, "Was altered after packing."},
    {Kind::sandbox_violation, "Made a worker try to leave its sandbox."},
    {Kind::setuid, "Runs as its owner, whoever starts it (setuid)."},
    {Kind::setgid, "Runs with its group's rights, whoever starts it (setgid)."},
    {Kind::file_capabilities, "Runs with part of root's privileges."},
    {Kind::install_script, "Runs on installation or removal."},
    {Kind::autostart, "Takes effect without being asked."},
    {Kind::entitlement, "Asks the system for entitlements."},
    {Kind::dangerous_permission, "Asks Android for private data or for control of the device.", "permission"},
    {Kind::android_setting, "Can be debugged, or lets its traffic be read.", "setting"},
    {Kind::exported_component, "Can be started or queried by other apps.", "component"},
    {Kind::permission, "Asks Android for other permissions.", "permission"},
    {Kind::web_preferences, "Weakens what keeps an Electron window's pages from the system.", "place"},
    {Kind::ambiguous_archive, "Tools disagree on what the archive holds."},
    {Kind::shadowing, "Takes the place of another file or command."},
    {Kind::hidden_text, "Has text that reads otherwise than it runs, or is hidden.", "place"},
    {Kind::obfuscated, "Is packed, encoded or disguised.", "place"},
    {Kind::dependency_source, "Takes dependencies from outside the registry.", "place"},
    {Kind::native_code, "Ships native code."},
    {Kind::native_addon, "Loads native add-ons.", "place"},
    {Kind::electron, "Is an Electron application. Its pages can reach this.", "place"},
    {Kind::runs_programs, "Runs other programs.", "place"},
    {Kind::uses_network, "Uses the network.", "place"},
    {Kind::reads_secrets, "Names credentials.", "place"},
    {Kind::takes_privileges, "Changes users or privileges.", "place"},
    {Kind::persists, "Enables services or names start-up files.", "place"},
    {Kind::evaluates_code, "Evaluates text as code.", "place"},
    {Kind::loads_code, "Loads or injects code as it runs.", "place"},
    {Kind::hosts, "Names hosts.", "place"},
    {Kind::outside_link, "Links to outside the package.", "link"},
    {Kind::world_writable, "Is writable by every user."},
    {Kind::access_list, "Has device nodes, ACLs or security attributes."},
    {Kind::owner, "Belongs to an account other than root.", "place"},
    {Kind::build_script, "Runs when it is built from its source.", "place"},
    {Kind::minified, "Is minified."},
    {Kind::binary, "Has binary content that was searched only for strings."},
    {Kind::not_examined, "Was not examined in full."},
});

const Heading* heading_of(Kind kind) {
  const auto found = std::ranges::find(headings, kind, &Heading::kind);
  return found == headings.end() ? nullptr : &*found;
}

std::string_view name_of(Reach reach) {
  constexpr std::array<std::string_view, 9> names{
      "test",        "build",   "unreached",          "library",     "imported",
      "entry_point", "unasked", "maybe_installation", "installation"};
  return names.at(static_cast<std::size_t>(reach));
}

// For the others, when the file runs is beside the point or is the finding itself.
bool tells_reach(Kind kind) {
  return (kind > Kind::unopened && kind != Kind::minified) || kind == Kind::native_code ||
         kind == Kind::hidden_text || kind == Kind::binary;
}

bool is_an_import(std::string_view code) {
  return code.starts_with("import ") || code.starts_with("from ") || code.find("= require(") != code.npos ||
         code.find(" from '") != code.npos || code.find(" from \"") != code.npos;
}

}  // namespace

Reach reach_of(const ReviewedFile& file) {
  using content::Trigger;
  const content::Use& use = file.use;
  // Only the install scripts of a manifest are searched.
  if (use.is_manifest) {
    const bool is_example = use.role == content::Role::test || content::is_prose(use.role);
    return is_example ? Reach::test : Reach::installation;
  }
  switch (use.runs) {
    case Trigger::installation: return use.is_guess ? Reach::maybe_installation : Reach::installation;
    case Trigger::unasked: return Reach::unasked;
    case Trigger::entry_point: return Reach::entry_point;
    case Trigger::imported: return Reach::imported;
    case Trigger::development: return Reach::build;
    case Trigger::none: break;
  }
  if (use.read == Trigger::installation && use.role == content::Role::data) return Reach::maybe_installation;
  if (use.role == content::Role::test || content::is_prose(use.role)) return Reach::test;
  return file.entry().magic != Magic::none || file.is_bytecode() ? Reach::library : Reach::unreached;
}

Level level_of_capability(const ReviewedFile& file) {
  const Reach reach = reach_of(file);
  if (reach == Reach::unasked || reach == Reach::installation) return Level::high;
  return reach > Reach::build ? Level::medium : Level::low;
}

std::optional<Kind> kind_of(content::Topic topic) {
  using content::Topic;
  switch (topic) {
    case Topic::runs_programs: return Kind::runs_programs;
    case Topic::evaluates_code: return Kind::evaluates_code;
    case Topic::uses_network: return Kind::uses_network;
    case Topic::reads_secrets: return Kind::reads_secrets;
    case Topic::encoded_data: return Kind::obfuscated;
    case Topic::loads_code: return Kind::loads_code;
    case Topic::persists: return Kind::persists;
    case Topic::takes_privileges: return Kind::takes_privileges;
    default: return std::nullopt;
  }
}

void Tally::add(Kind kind, const ReviewedFile& file, Item item, std::string_view reason) {
  const Heading* heading = heading_of(kind);
  entries_[{kind, std::string(heading != nullptr ? heading->reason : reason)}].push_back(
      {std::move(item), &file, kind == Kind::autostart ? Reach::unasked : reach_of(file)});
}

// The first few should differ: a call before an import, one place from each file before a second from any,
// written code before its bundles, and no text twice.
void Tally::put_in_order(std::vector<Entry>& entries) {
  const auto gravity = [](const Entry& entry) {
    return std::tuple(entry.level, -static_cast<int>(entry.reach), -entry.weight, is_an_import(entry.text));
  };
  std::ranges::stable_sort(entries, {}, [&](const Entry& entry) {
    const std::string& path = entry.file->entry().path;
    return std::tuple(gravity(entry), path.find("node_modules/") != path.npos,
                      entry.file->use.role == content::Role::generated, std::ranges::count(path, '/'));
  });
  std::unordered_set<std::string_view> texts;
  std::unordered_map<const ReviewedFile*, int> turns;
  std::vector<std::pair<int, std::size_t>> order;
  constexpr int repeated = 1 << 30;
  constexpr int most_in_a_row = 3;
  for (const Entry& entry : entries) {
    const bool is_repeat = !texts.insert(entry.text).second;
    order.emplace_back(is_repeat ? repeated : turns[entry.file]++, order.size());
  }
  std::ranges::stable_sort(order, {}, [&](const auto& turn) {
    const Entry& entry = entries[turn.second];
    return std::tuple(entry.level, turn.first == repeated, turn.first >= most_in_a_row, gravity(entry),
                      turn.first);
  });
  std::vector<Entry> ordered;
  for (const auto& turn : order) ordered.push_back(std::move(entries[turn.second]));
  entries = std::move(ordered);
}

Finding Tally::finding_of(Kind kind, std::string reason, std::vector<Entry>& entries) {
  put_in_order(entries);
  Finding finding{.kind = kind, .reason = std::move(reason), .could_be = entries.front().level};
  std::unordered_set<const ReviewedFile*> files;
  std::uint64_t on_installation = 0;
  std::uint64_t guesses = 0;
  std::string_view common = entries.front().file->entry().path;
  for (Entry& entry : entries) {
    const std::string& path = entry.file->entry().path;
    files.insert(entry.file);
    while (!explain::lies_under(path, common)) common = folder_of(common);
    if (entry.reach == Reach::installation) on_installation += 1 + entry.more;
    finding.more_places += entry.more;
    const bool is_guess = kind == Kind::install_script && entry.reach == Reach::maybe_installation;
    guesses += is_guess ? 1 : 0;
    finding.places.push_back({path, entry.line, std::move(entry.function),
                              tells_reach(kind) || is_guess ? name_of(entry.reach) : "",
                              std::move(entry.text), entry.level});
  }
  finding.path = common.empty() ? "." : common;

  const Heading* heading = heading_of(kind);
  const std::string_view unit = heading != nullptr ? heading->unit : "place";
  const std::uint64_t total = finding.places.size() + finding.more_places;
  finding.summary = counted(files.size(), unit == "place" ? "file" : unit);
  if (unit == "place") finding.summary = fmt::format("{} in {}", counted(total, "place"), finding.summary);
  if (tells_reach(kind) && on_installation > 0 && on_installation < total)
    finding.summary += fmt::format(", {} on installation", counted(on_installation, ""));
  if (guesses > 0) finding.summary += fmt::format(", {} of them possibly", counted(guesses, ""));
  return finding;
}

std::vector<Finding> Tally::findings() && {
  std::vector<Finding> findings;
  for (auto& [key, entries] : entries_) findings.push_back(finding_of(key.first, key.second, entries));
  return findings;
}

void rank(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    // What other manifests declare stands with the entitlements.
    const Heading* heading = heading_of(finding.kind);
    return std::pair(finding.level(), heading != nullptr ? heading : heading_of(Kind::entitlement));
  });
}

std::vector<std::string> kind_names() {
  std::vector<std::string> names;
  for (const Heading& heading : headings) names.emplace_back(name_of(heading.kind));
  return names;
}

}  // namespace rea::review
