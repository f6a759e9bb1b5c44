#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/content.h"
#include "ipc/program_diff.h"

namespace rea::explain {

using analysis::FunctionChange;
using analysis::ProgramDiff;

// How early a reviewer should read something, most urgent first. Not a verdict on it.
enum class Level : std::uint8_t { critical, high, medium, low };

// In order of rank.
enum class Kind : std::uint8_t {
  contradiction,
  sandbox_violation,
  setuid,
  setgid,
  file_capabilities,

  install_script,
  runs_as_root,
  privileged_program,
  autostart,
  hidden_text,
  ambiguous_archive,
  shadowing,
  new_capability,
  dependency_source,
  entitlement,
  dangerous_permission,
  android_setting,
  web_preferences,
  signer,
  hardening_lost,
  new_host,
  outside_link,
  world_writable,
  not_examined,

  image_setting,
  advisory,
  build_script,
  install_input,
  linkage,
  dependency_added,
  command_added,
  entry_point,
  electron,
  native_addon,
  replaces,
  exported_component,
  permission,
  made_executable,
  owner,
  access_list,
  program_added,
  sensitive_code,
  native_code,
  notable_file_added,
  link,
  code,
  code_loaded,
  binary,

  code_added,
  rebuilt,
  data,
  dependency_changed,
  changelog,
  mode,
  deleted_files,
  container,
  line_endings,
  test,
  documentation,
  media,
  added,
  removed,
  moved,
  unopened,

  // Only in a review, which gives each its level by what reaches it
  obfuscated,
  reads_secrets,
  persists,
  takes_privileges,
  runs_programs,
  uses_network,
  evaluates_code,
  loads_code,
  hosts,
  minified,
};

std::string_view name_of(Level level);
std::optional<Level> level_named(std::string_view name);
std::string_view name_of(Kind kind);
Level level_of(Kind kind);
std::vector<std::string> all_kind_names();
// Whether findings of that kind are about what changed in code, and no more is known against it.
bool is_edit(Kind kind);

std::string_view name_of(content::Noise noise);
std::string_view description_of(content::Noise noise);

// A label of ours over values from the package.
struct Fact {
  std::string label;
  std::vector<std::string> values;
  std::uint64_t more = 0;  // values that were not kept
};

// Where a finding shows.
struct Place {
  std::string path;
  std::uint32_t line = 0;  // from 1; 0 if it has none
  std::string function;
  std::string_view reach;  // what brings the file into play, in a word of ours
  std::string text;
  Level level = Level::low;
};

// How far a file is from what a person wrote.
enum class Origin : std::uint8_t { written, generated, minified };

struct Finding {
  Kind kind = Kind::code;
  std::string path;
  std::string old_path;  // if it was another
  std::string reason;    // why it ranks where it does; like `summary`, it holds no text from the package
  std::string summary;   // how much changed
  std::vector<std::string> paths;  // every file that it stands for, if more than one
  std::int64_t weight = 0;         // the greatest comes first; of an edit, on the scale of content::Appraisal
  std::string likeness;            // findings of one kind that share this are shown as one
  bool only_seems_alike = false;
  bool is_in_changelog = false;
  Origin origin = Origin::written;

  std::vector<Fact> facts;
  std::vector<Place> places;      // the most telling first
  std::uint64_t more_places = 0;  // that were not kept
  std::size_t brief_places = 0;   // how many an excerpt shows
  std::vector<FunctionChange> functions;
  std::uint64_t more_functions = 0;  // that were not kept
  std::vector<content::Hunk> hunks;
  std::optional<content::Hunk> gist;  // stands for the hunks in an excerpt
  std::uint64_t more_hunks = 0;       // that were not kept
  bool has_whole_lines = true;        // false if hunks hold pieces of lines

  std::optional<Level> could_be;  // if not the level of its kind, as of what was not examined

  [[nodiscard]] Level level() const { return could_be.value_or(level_of(kind)); }
  // Of its hunks and functions.
  [[nodiscard]] int best_edit_weight() const;
  void put_weightiest_functions_first();
  // Unless there are no values.
  void add_fact(std::string label, std::vector<std::string> values, std::uint64_t more = 0);
  void add_facts(std::string_view subject, const analysis::ListChange<std::string>& change);
};

}  // namespace rea::explain
