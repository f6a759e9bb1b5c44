#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ipc/content.h"
#include "workers/session/diff/finding.h"
#include "workers/session/diff/pairing.h"

namespace rea::explain {

// An entry that differs, and what the workers made of it.
struct Examination {
  EntryPair pair;
  std::optional<content::Report> report;
  std::vector<content::Hunk> lost_lines;    // of a removed script, which may have gone to other files
  std::vector<ProgramDiff> programs;        // one for each slice
  std::vector<std::string> dropped_slices;  // architectures that only the old file has
  std::string obstacle;                     // why the content, or its code, could not be read
  bool broke_sandbox = false;               // that obstacle is a worker's sandbox violation
  bool is_only_context = false;             // a manifest or changelog outside what was asked about
  bool is_in_equal_archives = false;        // so it is the same, though it could not be read
  bool is_renumbered = false;  // a removed class, all of which is still there under other numbers
  content::Use old_use;
  content::Use use;          // in the new package; of a removed file, in the old
  std::string reached_from;  // the path behind `use.via`

  // Whether the package now runs what it did not, or runs it at a graver moment.
  [[nodiscard]] bool is_newly_used() const {
    return pair.is_paired() && ((use.runs >= content::Trigger::unasked && use.runs > old_use.runs) ||
                                (content::is_code(use.role) && !content::is_code(old_use.role)));
  }
  // Whether there are bytes that only a worker can tell about. An archive's members speak for it.
  [[nodiscard]] bool needs_reading() const {
    const ScannedEntry* after = pair.after;
    return after != nullptr && after->sha256 && (!pair.has_same_content() || is_newly_used()) &&
           !(after->expanded && after->magic == Magic::none);
  }
  // Whether there are other, older bytes to compare them with.
  [[nodiscard]] bool has_old_bytes() const {
    return pair.before != nullptr && pair.before->sha256 && !pair.has_same_content();
  }
};

// The findings that need no content: integrity, modes and capabilities.
void add_metadata_findings(std::vector<Finding>& findings, const EntryPair& pair);

// Those from what a manifest or a file of settings declares.
void add_declarations(std::vector<Finding>& findings, const Examination& examination);

// "12 KiB at 0x4000 in .rsrc: packed or encrypted content", for each.
std::vector<std::string> describe(const std::vector<analysis::UnreadPart>& parts);
// Gives a finding the functions that differ, their totals for a summary, and the weight of the first.
void add_functions(Finding& finding, const ProgramDiff& program, std::string_view noun);
bool could_hide_code(const ProgramDiff& program);

// Those from an examination's report and programs.
void add_content_findings(std::vector<Finding>& findings, const Examination& examination,
                          const std::set<content::Topic>& old_abilities);
void add_program_findings(std::vector<Finding>& findings, const Examination& examination);

// Gives a finding that has no reason yet that of its weightiest hunk, and says if the changelog names its
// file.
void complete_reason(Finding& finding);

// Raises a finding about a file's content to the rank that the file's use gives it.
void rank_by_use(Finding& finding, const Examination& examination);

// The finding for a file whose changes are not known, at the level that they could have had.
Finding unexamined(const Examination& examination, std::string reason);

// A finding about `pair` with nothing in it yet.
Finding finding_about(const EntryPair& pair, Kind kind, std::string reason);

// Adds the values of `topic` as a fact. False if the report has none.
bool add_observed(Finding& finding, const content::Report& report, content::Topic topic, std::string label);

}  // namespace rea::explain
