#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "ipc/edit_kind.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/diff/bytecode_comparison.h"
#include "workers/session/diff/changelog.h"
#include "workers/session/diff/examination.h"

namespace rea::explain {
namespace {

using content::Caveat;
using content::Form;
using content::Interest;
using content::Report;
using content::Role;
using content::Topic;
using content::Trigger;

struct Declaration {
  Topic topic;
  Kind kind;
  std::string_view label;
  std::string_view reason;
};

// Neighbours of one kind make one finding, with the reason of the first that applies.
constexpr auto declarations = std::to_array<Declaration>({
    {Topic::install_script, Kind::install_script, "Script",
     "Has a new or changed install script, which runs with your privileges before anyone imports the "
     "package."},
    {Topic::build_script, Kind::build_script, "Script",
     "Has a new or changed script that runs when the package is built, packed or installed from its source."},
    {Topic::dependency_from_url, Kind::dependency_source, "Dependency",
     "Takes a dependency from a URL, a path or an alias rather than from the registry by its name."},
    {Topic::entitlement_gained, Kind::entitlement, "Entitlements gained",
     "Asks the system for new entitlements."},
    {Topic::entitlement_lost, Kind::entitlement, "Entitlements lost",
     "Gives up entitlements, which may include its sandbox."},
    {Topic::unsafe_preference, Kind::web_preferences, "webPreferences",
     "Weakens what keeps an Electron window's pages from the system."},
    {Topic::electron_script, Kind::electron, "Script",
     "Sets up what an Electron application's pages can reach."},
    {Topic::exposed_api, Kind::electron, "Exposed", "Exposes functions to an Electron application's pages."},
    {Topic::ipc_channel, Kind::electron, "IPC",
     "Has IPC channels between an Electron application's processes."},
    {Topic::native_addon, Kind::native_addon, "Add-on", "Loads a native add-on."},
    {Topic::signer_gained, Kind::signer, "Signed by", "Is signed with another certificate than before."},
    {Topic::signer_lost, Kind::signer, "Was signed by", "Is no longer signed as it was."},
    {Topic::dangerous_permission, Kind::dangerous_permission, "Dangerous permissions",
     "Asks Android for access to the user's private data, or for control of the device."},
    {Topic::unsafe_android_setting, Kind::android_setting, "Settings",
     "Lets a debugger attach to the app, or lets its traffic be read."},
    {Topic::exported_component, Kind::exported_component, "Exported components",
     "Has components that other apps can start or query."},
    {Topic::android_permission, Kind::permission, "Permissions",
     "Asks Android for permissions that it grants without asking the user."},
    {Topic::package_added, Kind::dependency_added, "Package", "A package that was not bundled before."},
    {Topic::dependency_added, Kind::dependency_added, "Dependencies added",
     "Has new dependencies, whose code is not part of this comparison unless it is bundled."},
    {Topic::command_added, Kind::command_added, "Commands", "Puts new commands on the PATH."},
    {Topic::entry_point, Kind::entry_point, "Entry points", "Has new entry points, or has moved some."},
    {Topic::replaces, Kind::replaces, "Packages",
     "Newly claims to provide, replace or conflict with other packages."},
    {Topic::dependency_changed, Kind::dependency_changed, "Changed",
     "Asks for other versions of its dependencies."},
    {Topic::dependency_removed, Kind::dependency_changed, "Removed", "Drops dependencies."},
});

struct Ability {
  Topic topic;
  std::string_view label;
  std::string_view phrase;
};

constexpr auto abilities = std::to_array<Ability>({
    {Topic::runs_programs, "Runs programs", "run other programs"},
    {Topic::reads_secrets, "Names secrets", "read credentials"},
    {Topic::evaluates_code, "Evaluates code", "evaluate text as code"},
    {Topic::loads_code, "Loads code", "load code that is chosen as it runs"},
    {Topic::uses_network, "Uses the network", "use the network"},
    {Topic::encoded_data, "Encoded data", "decode obscured data"},
});

std::string extent_of(const Examination& examination) {
  const Report& report = *examination.report;
  const ScannedEntry& after = *examination.pair.after;
  if (examination.pair.has_same_content()) return "unchanged, " + human_bytes(after.size);
  if (!examination.has_old_bytes()) return "added, " + human_bytes(after.size);
  if (report.form >= Form::executable) {
    return fmt::format("{} → {}", human_bytes(examination.pair.before->size), human_bytes(after.size));
  }
  const bool is_keyed = report.form == Form::json || report.form == Form::plist;
  const bool is_laid_out = report.caveats.contains(Caveat::by_function);
  if (is_laid_out && report.hunk_count == 0) return "minified, " + human_bytes(after.size);
  const char* unit = is_keyed                                        ? "values"
                     : report.form == Form::minified && !is_laid_out ? "minified fragments"
                                                                     : "lines";
  std::string extent =
      fmt::format("+{} −{} {}", counted(report.added_lines, ""), counted(report.removed_lines, ""), unit);
  if (!is_keyed && report.hunk_count > 1) extent += " in " + counted(report.hunk_count, "hunk");
  if (is_laid_out) extent += ", unminified, with the new names on both sides";
  if (report.caveats.contains(Caveat::short_names_ignored)) extent += ", ignoring short names";
  if (report.caveats.contains(Caveat::indentation_ignored)) extent += ", ignoring indentation";
  if (report.caveats.contains(Caveat::line_endings_ignored)) extent += ", ignoring line endings";
  if (report.caveats.contains(Caveat::coarse)) extent += ", coarsely aligned";
  return extent;
}

Interest interest_in(const Report& report) {
  Interest most = report.hunks.empty() ? Interest::ordinary : Interest::comments;
  for (const content::Hunk& hunk : report.hunks) most = std::max(most, hunk.interest);
  return most;
}

std::pair<Kind, std::string> rank_changed_code(const Report& report) {
  if (report.form == Form::binary)
    return {Kind::binary, "Binary content changed, in a format that REA does not decode."};
  if (report.caveats.contains(Caveat::same_code)) return {Kind::code, "Only comments and layout changed."};
  if (report.caveats.contains(Caveat::same_but_for_names))
    return {Kind::code, "Only local names and layout changed."};
  if (report.caveats.contains(Caveat::by_function) && report.hunk_count == 0)
    return {Kind::code, "Names changed, and running code may be able to tell."};
  if (interest_in(report) == Interest::comments)
    return {Kind::code, "Only lines that look like comments changed."};
  // The reason is left to complete_reason().
  return {interest_in(report) > Interest::ordinary ? Kind::sensitive_code : Kind::code, {}};
}

// Going by what the file is for, before anything that was seen in it.
std::pair<Kind, std::string> rank_by_role(const Examination& examination, Role role) {
  const Report& report = *examination.report;
  const bool is_code = content::is_code(role);
  if (report.hunk_count == 0 && report.caveats.contains(Caveat::line_endings_ignored))
    return {Kind::line_endings, "Has other line endings, which a shell or the kernel may read differently."};
  if (!examination.has_old_bytes() && role != Role::changelog) {
    if (is_code && report.form != Form::binary && examination.use.runs >= Trigger::imported)
      return {Kind::code_loaded, "New code that the package loads, with no sign of a risky capability."};
    if (is_code && report.form != Form::binary)
      return {Kind::code_added, "New code, with no sign of a risky capability."};
    if (is_code) return {Kind::binary, "New binary content, in a format that REA does not decode."};
    return {Kind::added, "New data, tests or documentation."};
  }
  switch (role) {
    case Role::changelog: return {Kind::changelog, "What the publisher says has changed."};
    case Role::documentation: return {Kind::documentation, "Documentation or type declarations."};
    case Role::test: return {Kind::test, "Tests, which do not normally run once installed."};
    case Role::media: return {Kind::media, "An image, a font or a sound, by its name."};
    case Role::data: return {Kind::data, "Configuration or data changed."};
    default: return rank_changed_code(report);
  }
}

void promote(Finding& finding, Kind kind, std::string reason) {
  if (kind >= finding.kind) return;
  finding.kind = kind;
  finding.reason = std::move(reason);
}

void add_abilities(Finding& finding, const Examination& examination, const std::set<Topic>& old_abilities) {
  const Report& report = *examination.report;
  const content::Use& use = examination.use;
  const bool is_added = !examination.has_old_bytes();
  std::vector<std::string_view> phrases;
  bool is_new_to_package = false;
  for (const auto& [topic, label, phrase] : abilities) {
    if (!add_observed(finding, report, topic, std::string(label))) continue;
    phrases.push_back(phrase);
    is_new_to_package |= !old_abilities.contains(topic);
  }
  const bool has_new_host = add_observed(finding, report, Topic::host, "New hosts");
  add_observed(finding, report, Topic::url, "New URLs");
  if (add_observed(finding, report, Topic::hidden_text, "Hidden text")) {
    promote(finding, Kind::hidden_text,
            "Gains characters that make text read otherwise than it runs, or hide it.");
  }
  // Settings can send a program elsewhere; a manifest's links are for people.
  if (use.role == Role::data && !is_added && !use.is_manifest && use.runs == Trigger::none) {
    phrases.clear();
  } else if (!content::is_code(use.role)) {
    return;
  }

  // Any new file is new in all that it does, and code that is only moved or split gains nothing. So it takes
  // a disguise, or an ability that the package lacked in a file that is loaded or shows a second sign.
  const std::size_t signs = phrases.size() + (has_new_host ? 1 : 0);
  const bool is_alarming =
      !is_added || use.is_disguised || (is_new_to_package && (signs > 1 || use.runs >= Trigger::imported));
  finding.weight += static_cast<std::int64_t>(signs) << 16;
  if (!phrases.empty()) {
    std::string list(phrases.front());
    for (std::size_t at = 1; at < phrases.size(); ++at)
      list.append(at + 1 == phrases.size() ? " and " : ", ").append(phrases[at]);
    promote(finding, is_alarming ? Kind::new_capability : Kind::notable_file_added,
            examination.is_newly_used() ? fmt::format("It appears to {}.", list)
            : is_added                  ? fmt::format("A new file that appears to {}.", list)
                       : fmt::format("Now appears to {}, which this file did not before.", list));
  } else if (has_new_host) {
    promote(finding, is_added ? Kind::notable_file_added : Kind::new_host,
            is_added ? "A new file that names hosts on the internet."
                     : "Names a host that this file did not name before.");
  }
}

Origin origin_of(const Report& report, Role role) {
  if (report.form == Form::minified) return Origin::minified;
  return role == Role::generated ? Origin::generated : Origin::written;
}

// That of its best hunk, and a little for other good ones. A rewrite touches something of everything, so it
// comes after a small edit, as what is built comes after what is written.
std::int64_t weight_of(const Finding& finding, const Report& report, Role role) {
  constexpr int good_weight = 60;
  const int magnitude =
      static_cast<int>(std::bit_width(std::uint64_t{report.added_lines} + report.removed_lines));
  if (!content::is_code(role)) return magnitude;
  const auto good_hunks = std::ranges::count_if(
      finding.hunks, [](const content::Hunk& hunk) { return hunk.appraisal.weight >= good_weight; });
  constexpr std::array cost_of_origin{0, 5, 30};
  return finding.best_edit_weight() + 4 * std::min<std::int64_t>(good_hunks, 3) -
         5 * std::max(magnitude - 5, 0) - cost_of_origin.at(static_cast<std::size_t>(finding.origin));
}

}  // namespace

bool add_observed(Finding& finding, const Report& report, Topic topic, std::string label) {
  const auto found =
      std::find_if(report.observations.begin(), report.observations.end(),
                   [&](const content::Observation& observation) { return observation.topic == topic; });
  if (found == report.observations.end()) return false;
  finding.add_fact(std::move(label), found->values, found->total - found->values.size());
  return true;
}

void add_declarations(std::vector<Finding>& findings, const Examination& examination) {
  const std::size_t first = findings.size();
  const bool is_example = examination.use.role == Role::test || examination.use.role == Role::documentation;
  for (const auto& [topic, kind, label, reason] : declarations) {
    if (is_example && kind != Kind::install_script) continue;
    Finding finding = finding_about(examination.pair, kind, std::string(reason));
    finding.weight = std::numeric_limits<std::int64_t>::max();  // ahead of the files that it brings into play
    const bool continues = findings.size() > first && findings.back().kind == kind;
    if (add_observed(continues ? findings.back() : finding, *examination.report, topic, std::string(label)) &&
        !continues) {
      findings.push_back(std::move(finding));
    }
  }
}

void complete_reason(Finding& finding) {
  if (finding.reason.empty()) {
    const auto best =
        std::ranges::max_element(finding.hunks, {}, [](auto& hunk) { return hunk.appraisal.weight; });
    std::string cause(best == finding.hunks.end() ? "" : description_of(best->appraisal.kind));
    if (cause.empty()) cause = "code changed";
    cause[0] = static_cast<char>(std::toupper(cause[0]));
    finding.reason = cause + (finding.origin == Origin::generated ? ". The file looks generated." : ".");
  }
  if (finding.is_in_changelog) finding.reason += " Named in the changelog.";
}

void add_content_findings(std::vector<Finding>& findings, const Examination& examination,
                          const std::set<Topic>& old_abilities) {
  const Report& report = *examination.report;
  add_declarations(findings, examination);
  if (report.caveats.contains(Caveat::malformed)) {
    findings.push_back(unexamined(
        examination, "Could not be parsed or decompressed in full, so it was compared as it is stored."));
    // Text has still been read line by line. Only a manifest says more than its lines.
    if (report.form != Form::binary && !examination.use.is_manifest) findings.back().could_be = Level::medium;
  }
  if (report.form == Form::executable) return add_program_findings(findings, examination);

  const Role role = examination.use.role;
  const bool is_added = !examination.has_old_bytes();
  auto [kind, reason] = rank_by_role(examination, role);
  Finding finding = finding_about(examination.pair, kind, std::move(reason));
  finding.summary = extent_of(examination);
  finding.origin = origin_of(report, role);
  finding.hunks = report.hunks;
  if (report.caveats.contains(Caveat::same_code)) {
    for (content::Hunk& hunk : finding.hunks) hunk.appraisal = {};
  }
  finding.weight = weight_of(finding, report, role);
  finding.more_hunks = report.hunk_count - report.hunks.size();
  finding.has_whole_lines = report.form == Form::text;
  if (report.form == Form::bytecode) describe_bytecode(findings, finding, examination);

  if (add_observed(finding, report, Topic::advisory, "Advisories") && role == Role::changelog) {
    promote(finding, Kind::advisory, "The changelog names security advisories.");
  }
  if (role == Role::changelog) finding.gist = gist_of_changelog(report);
  add_abilities(finding, examination, old_abilities);

  if (add_observed(finding, report, Topic::observable_rename, "Renamed where code can tell") &&
      report.hunk_count > 0) {
    // There can be thousands, and they must not take the place of the first hunk.
    Fact& renames = finding.facts.back();
    const std::size_t kept = std::min<std::size_t>(renames.values.size(), 2);
    renames.more += renames.values.size() - kept;
    renames.values.resize(kept);
  }
  add_observed(finding, report, Topic::string_gained, "Strings gained");
  add_observed(finding, report, Topic::string_lost, "Strings lost");
  if (is_added && report.form == Form::bytecode && examination.pair.after->magic == Magic::pe) {
    promote(finding, Kind::program_added, "A new .NET assembly.");
  } else if (is_added && examination.pair.after->executable && finding.kind == Kind::code_added) {
    promote(finding, Kind::program_added, "A new executable script.");
  }
  if (finding.kind == Kind::line_endings) finding.summary.clear();
  if (!is_added && report.added_lines + report.removed_lines > 0)
    finding.likeness = report.change_digest.hex();
  findings.push_back(std::move(finding));
}

}  // namespace rea::explain
