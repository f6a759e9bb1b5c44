#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "ipc/digest.h"

// What the broker asks the content worker about one file, and what it hears back. The worker
// reports in enumerations and quotations only: every sentence that a reader sees is the broker's.
namespace rea::content {

// What a file is for, going by its path.
enum class Role : std::uint8_t { code, generated, data, test, media, changelog, documentation, listing };

// How the content was read.
enum class Form : std::uint8_t { text, minified, json, plist, executable, binary };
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
};
inline constexpr Noise last_noise = Noise::formatting;

enum class Topic : std::uint8_t {
  // Package metadata
  install_script,
  package_added,
  dependency_from_url,
  dependency_added,
  dependency_changed,
  dependency_removed,
  command_added,
  entitlement_gained,
  entitlement_lost,
  signer_gained,
  signer_lost,
  // What the new text has and the old file has nowhere
  host,
  url,
  advisory,
  runs_programs,
  evaluates_code,
  uses_network,
  reads_secrets,
  encoded_data,
  hidden_text,
  // Of a binary that the native engine does not read
  string_gained,
  string_lost,
};
inline constexpr Topic last_topic = Topic::string_lost;

// How a report falls short of the whole truth.
enum class Caveat : std::uint8_t {
  malformed,            // not the JSON, property list or compressed data that its name promises
  coarse,               // the diff ran out of effort: some hunks hold lines that did not change
  indentation_ignored,  // lines that differ only in their indentation are left out
  short_names_ignored,  // minified fragments that differ only in one- and two-letter names are left out
};
inline constexpr Caveat last_caveat = Caveat::short_names_ignored;

// What a hunk touches, from least to most worth reading.
enum class Interest : std::uint8_t { comments, ordinary, validation, credentials, addresses, capability };
inline constexpr Interest last_interest = Interest::capability;

// Text that may turn into other text without that being a change.
struct Substitution {
  std::string before;
  std::string after;
  Noise noise = Noise::version;

  bool operator==(const Substitution&) const = default;
};

struct Question {
  std::string path;
  Role role = Role::code;
  std::vector<Substitution> substitutions;
  std::uint32_t detail_bytes = 64 * 1024;  // of hunk text; the most interesting hunks are kept
  bool quotes_noise = true;                // a file that differs only in noise gets hunks too
};

struct Hunk {
  std::uint32_t old_line = 0;  // from 1; both are 0 where lines mean nothing, as in a diff by key
  std::uint32_t new_line = 0;
  std::string heading;             // the enclosing definition, if one is apparent
  std::vector<std::string> lines;  // each begins with ' ', '-' or '+'
  std::uint32_t omitted_lines = 0;
  Interest interest = Interest::ordinary;
  std::uint32_t focus = 0;  // the index of the first line that is of that interest
};

struct Observation {
  Topic topic = Topic::url;
  std::vector<std::string> values;  // the first of `total`
  std::uint32_t total = 0;
};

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

  // From a package's manifest.
  std::string package_name;
  std::vector<Substitution> versions;  // the package's own comes first
  std::string install_commands;        // of the new version, changed or not
};

}  // namespace rea::content
