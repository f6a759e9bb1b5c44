#include "workers/session/install/installation.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ipc/shared/text.h"
#include "workers/session/install/effects.h"

namespace rea::install {
namespace {

using Values = std::vector<std::string>;

constexpr std::array<std::string_view, 4> level_names{"critical", "high", "medium", "low"};
enum Urgency : std::uint8_t { critical, high, medium, low };

struct Wording {
  std::string_view kind;
  Urgency level;
  std::string_view title;
  std::string_view label;
  std::string_view reason;
};

// In the order of Effect.
constexpr std::array<Wording, effect_count> wordings{{
    {"read_credentials", critical, "Read credentials", "Opened",
     "These were made up; yours would have been real."},
    {"changed_startup", critical, "Changed startup files", "Changed",
     "Shells and tools act on these from then on."},
    {"used_npm_login", high, "Ran npm", "Ran", "It read the login, with which it could publish."},
    {"tried_network", high, "Tried the network", "Sought",
     "Nothing answered, so what it would do next is not known."},
    {"was_refused", high, "Reached outside", "Refused", "The sandbox refused what your machine might allow."},
    {"left_running", high, "Left processes running", "Ended by REA",
     "These would have outlived the installation."},
    {"changed_home", medium, "Left files in HOME", "Left", "These stay when the package is removed."},
    {"ran_programs", medium, "Ran programs", "Ran", "These run with the rights of whoever installs it."},
    {"searched_home", medium, "Looked around HOME", "Sought",
     "It may act on what it finds on a real machine."},
    {"left_files", low, "Left other files", "Left", "In its own folder, or a temporary one."},
}};

struct List {
  std::string_view label;
  Values values;
};

class FindingWriter {
 public:
  void add(const Wording& wording, const std::vector<List>& lists) {
    constexpr std::size_t finding_bytes = 300;
    JsonWriter out;
    out.begin_object().field("kind", wording.kind).field("level", level_names[wording.level]);
    out.field("path", wording.title).field("reason", wording.reason).key("quoted").begin_object();
    out.key("facts").begin_array();
    const auto filled = std::ranges::count_if(lists, [](const List& list) { return !list.values.empty(); });
    for (const List& list : lists) {
      if (!list.values.empty()) write_list(out, list, finding_bytes / static_cast<std::size_t>(filled));
    }
    findings_.emplace_back(wording.level, out.end_array().end_object().end_object().finish());
  }

  Installation finish(std::string_view status, const Values& evidence_ids) {
    std::ranges::stable_sort(findings_, {}, [](const auto& finding) { return finding.first; });
    JsonWriter out;
    out.begin_object()
        .field("evidence_ids", evidence_ids)
        .field("status", status)
        .key("findings")
        .begin_array();
    for (const auto& [level, json] : findings_) out.value(json);
    return {out.end_array().end_object().finish(),
            findings_.empty() ? "" : level_names[findings_.front().first]};
  }

 private:
  static void write_list(JsonWriter& out, const List& list, std::size_t bytes) {
    constexpr std::size_t longest_value = 140;
    out.begin_object().field("label", list.label).key("values").begin_array();
    const std::size_t start = out.size();
    std::size_t shown = 0;
    for (; shown < list.values.size() && out.size() - start + longest_value / 2 < bytes; ++shown) {
      const std::string value = printable(utf8_prefix(list.values[shown], 2 * longest_value));
      out.value(value.size() > longest_value ? std::string(utf8_prefix(value, longest_value)) + "…" : value);
    }
    out.end_array();
    if (shown < list.values.size()) out.field("more", list.values.size() - shown);
    out.end_object();
  }

  std::vector<std::pair<Urgency, CanonicalJson>> findings_;
};

// The installers end with advice of their own, so the last line that names an error says more.
Values telling_lines(const Effects& effects) {
  Values lines = effects.last_lines;
  std::erase_if(lines,
                [](const std::string& line) { return line.starts_with("npm ") || line.starts_with("at "); });
  const auto error = std::find_if(lines.rbegin(), lines.rend(), [](const std::string& line) {
    return line.find("Error: ") != std::string::npos || line.ends_with("not found");
  });
  if (error != lines.rend()) return {*error};
  if (lines.size() > 2) lines.erase(lines.begin(), lines.end() - 2);
  return lines;
}

void add_failure(FindingWriter& findings, const Effects& effects, std::string_view subject) {
  if (effects.failure.empty()) return;
  const std::string title = fmt::format("{} {}", subject, effects.failure);
  findings.add({"failed",
                high,
                title,
                {},
                "It had no network and no dependencies. What it does after this point is not known."},
               {{"Printed", telling_lines(effects)}});
}

void add_gaps(FindingWriter& findings, const Values& gaps) {
  if (!gaps.empty())
    findings.add({"unrecorded", high, "Not all was recorded", {}, "It may have done more."}, {{"Why", gaps}});
}

Values only_in(const Values& values, const Values& others) {
  const std::set<std::string_view> known(others.begin(), others.end());
  Values own = values;
  std::erase_if(own, [&](const std::string& value) { return known.contains(value); });
  return own;
}

}  // namespace

Field install_field() {
  return Field::flag("install", "Also install it in the capture sandbox: npm or Python. Runs its scripts.");
}

Installation describe_installation(const Evidence& capture) {
  const Effects effects(capture.normalized_result);
  FindingWriter findings;
  for (std::size_t effect = 0; effect < effect_count; ++effect) {
    if (!effects.lists[effect].empty())
      findings.add(wordings[effect], {{wordings[effect].label, effects.lists[effect]}});
  }
  add_failure(findings, effects, "The installation");
  add_gaps(findings, effects.gaps);
  const std::string_view status = !effects.failure.empty() ? "failed"
                                  : effects.gaps.empty()   ? "completed"
                                                           : "unknown";
  return findings.finish(status, {capture.id});
}

Installation compare_installations(const Evidence& before, const Evidence& after, bool are_identical) {
  const Effects old_effects(before.normalized_result);
  const Effects new_effects(after.normalized_result);
  FindingWriter findings;
  bool has_changed = old_effects.failure != new_effects.failure;
  for (std::size_t effect = 0; effect < effect_count; ++effect) {
    const Values gained = only_in(new_effects.lists[effect], old_effects.lists[effect]);
    const Values lost = only_in(old_effects.lists[effect], new_effects.lists[effect]);
    if (gained.empty() && lost.empty()) continue;
    Wording wording = wordings[effect];
    if (gained.empty()) wording = {wording.kind, low, wording.title, {}, "The new version does less."};
    findings.add(wording, {{"Now", gained}, {"No longer", lost}});
    has_changed = true;
  }
  // A file that one and the same package fills differently each time says nothing.
  Values rewritten;
  bool is_acted_on = false;
  for (const auto& [path, content] : new_effects.contents) {
    const auto old = old_effects.contents.find(path);
    if (are_identical || old == old_effects.contents.end() || old->second == content) continue;
    rewritten.push_back(path);
    is_acted_on |= std::ranges::count(new_effects.lists[changed_startup], path) > 0;
  }
  if (!rewritten.empty()) {
    findings.add({"changed_contents",
                  is_acted_on ? critical : medium,
                  "Wrote something else",
                  {},
                  "Both versions write these files, but not the same bytes."},
                 {{"Differs", rewritten}});
    has_changed = true;
  }

  // Equal failures of different packages say nothing of what either does when it works.
  const bool is_cut_short =
      !new_effects.failure.empty() && (!are_identical || new_effects.failure != "failed");
  if (is_cut_short) {
    add_failure(findings, new_effects, "The new installation");
  } else if (old_effects.failure != new_effects.failure) {
    add_failure(findings, old_effects, "The old installation");
  }
  const Values& gaps = new_effects.gaps.empty() ? old_effects.gaps : new_effects.gaps;
  add_gaps(findings, gaps);
  const bool is_unknown = is_cut_short || !gaps.empty();
  return findings.finish(has_changed  ? "changed"
                         : is_unknown ? "unknown"
                                      : "unchanged",
                         {before.id, after.id});
}

EvidencePtr with_installation(const Evidence& findings, const Installation& installation) {
  const auto with_member = [](const JsonView& object, std::string_view key, const CanonicalJson& value) {
    JsonWriter out;
    out.begin_object().field(key, value);
    for (const JsonView& member : object.members()) out.field(member.key(), member);
    return out.end_object().finish();
  };
  EvidenceDraft draft = findings;
  if (!draft.subject) draft.limitations.erase(draft.limitations.begin());  // sealing says so again
  draft.parameters = with_member(draft.parameters, "install", CanonicalJson::adopt("true"));
  draft.normalized_result = with_member(draft.normalized_result, "installation", installation.json);
  draft.limitations.emplace_back(
      "`installation` is one run in a sandbox, without dependencies or an outside network. A package can "
      "tell, and act otherwise.");
  return seal(std::move(draft));
}

}  // namespace rea::install
