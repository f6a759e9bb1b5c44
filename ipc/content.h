#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ipc/shared/digest.h"

// What the session asks the content worker about two packages' files, and what it hears back. The worker
// reports in enumerations and quotations only: every sentence that a reader sees is the session's.
namespace rea::content {

// What a file is for.
enum class Role : std::uint8_t { code, generated, data, test, media, changelog, documentation, listing };
inline constexpr Role last_file_role = Role::documentation;

inline bool is_code(Role role) {
  return role == Role::code || role == Role::generated;
}
inline bool is_prose(Role role) {
  return role == Role::changelog || role == Role::documentation;
}

// What brings a file into play, from the least to the most that a user is exposed to it.
enum class Trigger : std::uint8_t {
  none,
  development,  // building or testing the package from its source
  imported,     // other code of the package
  entry_point,  // using the package
  unasked,      // the system, an interpreter or an editor, by itself
  installation,
};
inline constexpr Trigger last_trigger = Trigger::installation;

// The scripts of a manifest that something runs by name, as `npm run` does.
using Tasks = std::map<std::string, Trigger>;

// How a package uses one of its files.
struct Use {
  Role role = Role::code;  // by its path, unless it is run
  Trigger runs = Trigger::none;
  Trigger read = Trigger::none;
  std::optional<std::uint32_t> via;  // the file that leads to it, by its place in the survey
  bool is_guess = false;             // it runs only if a name that is computed turns out to be its own
  bool is_manifest = false;
  bool is_disguised = false;  // it is run, though its path suggests no code
  bool shadows = false;       // it is installed over another file, or loaded in its place
  Tasks tasks;
};

// How the content was read.
enum class Form : std::uint8_t { text, minified, json, plist, executable, bytecode, binary };
inline constexpr Form last_form = Form::binary;

// The differences that a rebuild or a release makes by itself.
enum class Noise : std::uint8_t {
  version,
  source_map,
  build_id,
  debug_link,
  timestamp,
  signature,
  checksum,
  hashed_name,
  compression,
  formatting,
  line_endings,
  bytecode,
};
inline constexpr Noise last_noise = Noise::bytecode;

enum class Topic : std::uint8_t {
  // Package metadata
  install_script,
  build_script,
  package_added,
  dependency_from_url,
  dependency_added,
  dependency_changed,
  dependency_removed,
  command_added,
  entry_point,
  replaces,
  dangerous_permission,  // this and the next three are of an Android app
  android_permission,
  exported_component,
  unsafe_android_setting,
  entitlement_gained,
  entitlement_lost,
  signer_gained,
  signer_lost,
  // Of an Electron application
  electron_script,
  unsafe_preference,
  exposed_api,
  ipc_channel,
  native_addon,
  // Of a minified script: a variable whose old and new names running code could tell apart
  observable_rename,
  // What the new text has and the old file has nowhere
  host,
  url,
  advisory,
  runs_programs,
  evaluates_code,
  uses_network,
  reads_secrets,
  encoded_data,
  loads_code,        // a library, a class or a module that is chosen as it runs
  persists,          // names a place from which the system starts things
  takes_privileges,  // changes user, or makes accounts and set-id files
  hidden_text,
  // Of a binary that the native engine does not read
  string_gained,
  string_lost,
};
inline constexpr Topic last_topic = Topic::string_lost;

// How a report falls short of the whole truth.
enum class Caveat : std::uint8_t {
  malformed,             // not the JSON, property list or compressed data that its name promises
  coarse,                // the diff ran out of effort: some hunks hold lines that did not change
  indentation_ignored,   // lines that differ only in their indentation are left out
  short_names_ignored,   // minified fragments that differ only in one- and two-letter names are left out
  line_endings_ignored,  // lines that differ only in CRLF and LF are left out
  by_function,           // a minified script is laid out, with its old variables under their new names
  same_but_for_names,    // and then nothing differs but names that running code cannot read
  same_code,             // the syntax trees are equal: only comments and layout differ
};
inline constexpr Caveat last_caveat = Caveat::same_code;

// What a hunk touches, from least to most worth reading.
enum class Interest : std::uint8_t { comments, ordinary, validation, credentials, addresses, capability };
inline constexpr Interest last_interest = Interest::capability;

// The version of a package, in one of its spellings.
struct VersionChange {
  std::string package;
  std::string before;
  std::string after;

  bool operator==(const VersionChange&) const = default;
};

// The old and new names of build outputs that differ only in a version or a content hash.
using Renames = std::set<std::pair<std::string, std::string>>;

struct Question {
  std::string path;
  Use use;
  bool is_newly_used = false;              // so all that it does is new, changed or not
  std::vector<VersionChange> versions;     // of the packages that it lies in
  std::uint32_t detail_bytes = 64 * 1024;  // of hunk text; the most interesting hunks are kept
  bool quotes_noise = true;                // a file that differs only in noise gets hunks too
};

enum class EditKind : std::uint8_t;  // see edit_kind.h

// How likely an edit is to be the point of a release, and why.
struct Appraisal {
  EditKind kind{};
  std::uint16_t weight = 0;  // about 100 for a small, new guard
};

struct Hunk {
  std::uint32_t old_line = 0;  // from 1; both are 0 where lines mean nothing, as in a diff by key
  std::uint32_t new_line = 0;
  std::string heading;             // the enclosing definition, if one is apparent
  std::vector<std::string> lines;  // each begins with ' ', '-' or '+'
  std::uint32_t omitted_lines = 0;
  Interest interest = Interest::ordinary;
  std::uint32_t focus = 0;  // the index of the first line that is of that interest
  Appraisal appraisal;
};

struct Observation {
  Topic topic = Topic::url;
  std::vector<std::string> values;  // the first of `total`
  std::uint32_t total = 0;
};

// Opens the name of a dependency that a manifest only overrides.
inline constexpr std::string_view override_mark = "override of ";

inline constexpr std::size_t max_line_bytes = 1024;
inline constexpr std::size_t max_observed_values = 200;
inline constexpr std::uint64_t max_file_bytes = std::uint64_t{512} << 20;

struct Report {
  Form form = Form::text;
  // Not empty only if these account for every byte that differs.
  std::set<Noise> noise;

  // Hunks that are proved to be noise are in none of these.
  std::uint32_t added_lines = 0;
  std::uint32_t removed_lines = 0;
  std::uint32_t hunk_count = 0;
  std::vector<Hunk> hunks;  // in file order
  Digest change_digest;     // equal for files that were edited alike

  std::vector<Observation> observations;
  std::set<Caveat> caveats;

  std::vector<VersionChange> versions;  // that a manifest declares; the full spelling comes first
};

// An entry of either package, other than a folder.
struct SurveyedFile {
  std::string path;
  bool is_new = false;  // of the new package
  bool is_program = false;
  std::optional<std::string> link_target;
  // Of an installation that is over: it starts nothing, though other files may run it.
  bool is_record = false;
};

struct Survey {
  std::vector<Use> uses;          // one for each file
  std::set<Topic> old_abilities;  // what the code of the old package already appears to do
};

}  // namespace rea::content
