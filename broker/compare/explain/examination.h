#pragma once

#include <optional>
#include <string>
#include <vector>

#include "broker/compare/explain/finding.h"
#include "broker/compare/explain/pairing.h"
#include "broker/compare/explain/programs.h"
#include "ipc/content.h"

namespace rea::explain {

// An entry that differs, and what the workers made of it.
struct Examination {
  EntryPair pair;
  std::optional<content::Report> report;
  std::vector<ProgramDiff> programs;        // one for each slice
  std::vector<std::string> dropped_slices;  // architectures that only the old file has
  std::string obstacle;                     // why the content, or its code, could not be read
  bool is_only_context = false;             // a manifest or changelog outside what was asked about

  // Whether there are bytes that only a worker can tell about. An archive's members speak for it.
  [[nodiscard]] bool needs_reading() const {
    const ScannedEntry* after = pair.after;
    return after != nullptr && after->sha256 && !pair.has_same_content() &&
           !(after->expanded && after->magic == Magic::none);
  }
  // Whether there are old bytes to compare them with.
  [[nodiscard]] bool has_old_bytes() const { return pair.before != nullptr && pair.before->sha256; }
};

// The findings that need no content: integrity, modes and capabilities.
void add_metadata_findings(std::vector<Finding>& findings, const EntryPair& pair);

// Those from an examination's report and programs.
void add_content_findings(std::vector<Finding>& findings, const Examination& examination);
void add_program_findings(std::vector<Finding>& findings, const Examination& examination);

// A finding about `pair` with nothing in it yet.
Finding finding_about(const EntryPair& pair, Kind kind, std::string reason);

// Adds the values of `topic` as a fact. False if the report has none.
bool add_observed(Finding& finding, const content::Report& report, content::Topic topic, std::string label);

}  // namespace rea::explain
