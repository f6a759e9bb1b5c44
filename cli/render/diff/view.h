#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ipc/shared/json_fwd.h"

// The result of `rea diff` or `rea review` as its renderers need it. Every text has been through printable(),
// so it is one line and safe for a terminal; a format with markup must still escape it.
namespace rea::cli::diff {

struct Fact {
  std::string label;
  std::vector<std::string> values;
  std::uint64_t more = 0;
};

struct Line {
  char sign = ' ';  // ' ', '-', '+', or '\\' for a remark
  std::string text;
  // What differs from the line that it replaces or that replaces it; empty if it has no such twin.
  std::size_t change_begin = 0;
  std::size_t change_end = 0;
};

struct Hunk {
  std::uint64_t old_line = 0;  // both 0 if lines are not numbered
  std::uint64_t new_line = 0;
  bool has_fragments = false;
  std::string heading;
  std::vector<Line> lines;

  // "@@ -229,3 +229,3 @@ heading"; empty if there is nothing to say.
  [[nodiscard]] std::string header() const;
};

struct Function {
  char sign = '~';  // + added, - removed
  std::string name;
  std::string hint;
  std::string addresses;      // "0x1040 → 0x1090"
  std::string instructions;   // "41 → 57 instructions"
  std::vector<Fact> changes;  // but for what its hunks show
  std::vector<Hunk> hunks;
  std::uint64_t more_hunks = 0;
};

struct Place {
  std::string path;
  std::uint64_t line = 0;
  std::string function;
  std::string reach;  // "install", "entry"
  std::string text;
  std::string level;

  // "lib/a.js:12", "bin/tool main"
  [[nodiscard]] std::string where() const;
};

struct Details {
  std::vector<Fact> facts;
  std::vector<Function> functions;
  std::vector<Hunk> hunks;
  std::vector<Place> places;
};

struct Finding : Details {
  std::string level;
  std::string path;
  std::string old_path;
  std::string reason;
  std::string summary;
  std::string omitted;  // "12 more functions, 2 more lists"; empty if it is all here
  std::string kind;
};

struct Entry {
  std::string path;
  std::string change;
  std::string noise;  // empty unless it is folded
  std::uint64_t size = 0;
};

struct Folded : Details {
  std::string description;
  std::uint64_t files = 0;
};

struct View {
  bool is_review = false;
  std::string description;  // these two only of a review
  std::vector<Fact> about;
  std::vector<Fact> components;
  bool lists_components = false;  // one by one, with their evidence

  std::string title;           // "axios 1.7.3 → 1.7.4"
  std::string file_totals;     // "16 files changed, 69 unchanged"
  std::string finding_totals;  // "3 findings: 1 high, 2 medium", or what stands in their place
  Fact advisories;
  std::vector<std::pair<std::string, std::uint64_t>> levels;  // most urgent first
  std::vector<Finding> findings;
  std::uint64_t remaining_findings = 0;
  std::vector<Folded> folded;
  std::uint64_t folded_files = 0;
  std::string next_cursor;
  // These three are as they were asked for, not made printable.
  std::string path;
  std::string kind;
  std::string function;
  std::vector<std::string> limitations;
  std::string evidence_id;

  bool is_installation = false;  // what was observed, if not a scenario
  std::string observed_status;   // empty without a scenario
  std::vector<Finding> observed;

  bool shows_all = false;
  std::vector<std::pair<char, std::string>> files;  // A, D, M or ? and the exact path; with --all

  std::vector<Entry> entries;  // these two only for HTML and SARIF
  std::vector<Finding> every_finding;
};

View view_of(const Json& value);

// "a, b and 3 more"
std::string joined(const Fact& fact);

}  // namespace rea::cli::diff
