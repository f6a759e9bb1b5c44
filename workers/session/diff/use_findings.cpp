// Some files matter for when they run, whatever is in them.

#include <algorithm>

#include "ipc/edit_kind.h"
#include "workers/session/diff/examination.h"

namespace rea::explain {
namespace {

using content::Role;
using content::Trigger;

struct Rank {
  Kind kind;
  std::string reason;
  bool is_of_reading = false;  // and not of running, which is all that `reached_from` tells of
};

bool is_privileged(const ScannedEntry* entry) {
  return entry != nullptr && entry->kind == EntryKind::file &&
         ((entry->mode.value_or(0) & 06000) != 0 || !entry->capabilities.empty());
}

bool is_certificate(const Finding& finding) {
  return finding.path.ends_with(".crt") && !finding.hunks.empty() && !finding.hunks.front().lines.empty() &&
         finding.hunks.front().lines.front() == "+-----BEGIN CERTIFICATE-----";
}

// The same script with a constant for its version would have been folded as noise.
bool only_inlines_version(const Examination& examination) {
  const std::optional<content::Report>& report = examination.report;
  if (!report || examination.is_newly_used() || !report->caveats.empty() || report->hunks.empty() ||
      report->hunks.size() != report->hunk_count)
    return false;
  return std::ranges::all_of(report->hunks, [](const content::Hunk& hunk) {
    return hunk.appraisal.kind == content::EditKind::inlines_version;
  });
}

std::string installation_reason(const Examination& examination) {
  if (examination.use.is_guess)
    return "May run on installation or removal, since a script there works out what to run as it goes.";
  if (examination.is_newly_used()) return "Now runs on installation or removal, which it did not before.";
  return examination.pair.is_paired() ? "Runs on installation or removal, and has changed."
                                      : "A new file that runs on installation or removal.";
}

std::optional<Rank> rank_of_use(const Examination& examination) {
  const content::Use& use = examination.use;
  const bool is_routine = use.is_guess && only_inlines_version(examination);
  if (use.runs == Trigger::installation && !is_routine)
    return Rank{Kind::install_script, installation_reason(examination)};
  if (is_privileged(examination.pair.before) && is_privileged(examination.pair.after))
    return Rank{Kind::privileged_program, "A program that runs with raised privileges has changed."};
  if (use.runs == Trigger::unasked)
    return Rank{Kind::autostart,
                "The system, an interpreter or an editor acts on this file without being asked."};
  if (use.shadows) {
    return Rank{Kind::shadowing,
                "Is installed over another file of the package, or loaded in place of its source."};
  }
  if (use.runs == Trigger::installation)
    return Rank{Kind::install_input, "May run on installation, and differs only in the package's version."};
  if (use.runs == Trigger::development)
    return Rank{Kind::build_script,
                "Runs when the package is built, committed to or tested from its source."};
  if (use.read >= Trigger::unasked && !content::is_prose(use.role) && !use.is_manifest)
    return Rank{Kind::install_input, "Is read by a script that runs on installation or unasked.", true};
  if (examination.is_newly_used()) return Rank{Kind::code, "Is now run as code, which it was not before."};
  return std::nullopt;
}

}  // namespace

void rank_by_use(Finding& finding, const Examination& examination) {
  const Kind by_content = finding.kind;
  if (examination.pair.after == nullptr || by_content <= Kind::install_script ||
      by_content == Kind::not_examined)
    return;
  const std::optional<Rank> rank = rank_of_use(examination);
  if (rank && (rank->kind < by_content || examination.is_newly_used())) {
    const bool is_telling = level_of(by_content) == Level::high;
    finding.kind = std::min(rank->kind, is_telling ? by_content : Kind::unopened);
    finding.reason = is_telling ? rank->reason + " " + finding.reason : rank->reason;
    // One new line in a script can bring hundreds of files into play.
    if (!is_telling &&
        (examination.pair.has_same_content() || examination.use.is_guess || rank->kind == Kind::shadowing))
      finding.likeness = rank->reason;
    // The text of a certificate tells a reader no more than its name does.
    if (!is_telling && rank->kind == Kind::autostart && !examination.pair.is_paired() &&
        is_certificate(finding))
      finding.likeness = "certificate";
    if (rank->is_of_reading && !examination.use.is_disguised) return;
  } else if (!examination.use.is_disguised && by_content != Kind::new_capability) {
    return;
  }
  if (!examination.reached_from.empty())
    finding.facts.insert(finding.facts.begin(), {"Reached from", {examination.reached_from}});
}

Finding unexamined(const Examination& examination, std::string reason) {
  if (examination.broke_sandbox) {
    return finding_about(examination.pair, Kind::sandbox_violation,
                         "A worker that was reading this file tried to leave its sandbox.");
  }
  Finding finding = finding_about(examination.pair, Kind::not_examined, std::move(reason));
  // Nothing that such a file holds would rank as high, since nothing runs it.
  const content::Use& use = examination.use;
  if (use.runs == Trigger::none &&
      (use.role == Role::test || use.role == Role::media || content::is_prose(use.role)))
    finding.could_be = Level::medium;
  return finding;
}

}  // namespace rea::explain
