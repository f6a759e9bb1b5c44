#pragma once

// What is in a package, as content-addressed nodes (bytes), occurrences (where they appear) and
// edges (what holds what). Ids are kept as digests; their prefixes exist only in JSON.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/artifact.h"
#include "ipc/shared/digest.h"
#include "workers/session/json/canonical_json.h"

namespace rea {

// A position in one of a graph's lists.
using GraphIndex = std::uint32_t;
inline constexpr GraphIndex no_index = UINT32_MAX;

enum class HashStatus : std::uint8_t { verified, mismatched, unavailable, not_hashed };
std::string_view name_of(HashStatus status);

// Each string_view below is a word of vocabulary.h, and so never dangles.
struct ArtifactNode {
  Digest id;
  Digest sha256;
  std::uint64_t size = 0;
  std::string_view kind;
  std::string_view format;
  std::string_view content_state;
  bool executable = false;
  std::optional<std::string> architecture;
  std::optional<std::string> media_type;
  std::vector<std::string> limitations;

  void write(JsonWriter& out) const;
};

struct Occurrence {
  Digest id;
  std::string path;  // "." for the root
  EntryKind kind = EntryKind::file;
  HashStatus status = HashStatus::verified;
  bool executable = false;
  bool encrypted = false;
  std::optional<Digest> artifact_id;  // none for a link, and for bytes that could not be read
  std::optional<Digest> parent_id;
  std::optional<std::uint32_t> mode;
  std::uint32_t layer = 0;  // of a container image, from 1
  std::optional<std::uint64_t> declared_size;
  std::optional<std::uint64_t> compressed_size;
  std::optional<std::string> link_target;
  std::string capabilities;
  std::string owner;
  std::string group;
  std::vector<std::string> attributes;
  std::vector<std::string> limitations;

  // Where its companions are in the graph, if they are.
  GraphIndex node = no_index;
  GraphIndex parent = no_index;
  GraphIndex edge = no_index;

  // Known only of a graph that was scanned; pages do not hold them.
  GraphIndex container = no_index;  // the occurrence of the expanded file that holds it
  Magic magic = Magic::none;
  bool expanded = false;

  [[nodiscard]] bool is_root() const { return path == "."; }
  void write(JsonWriter& out) const;
};

struct ArtifactEdge {
  Digest id;
  Digest parent_artifact_id;
  Digest child_artifact_id;
  GraphIndex occurrence = no_index;
  std::uint32_t ordinal = 0;
  std::string_view relation;
  CanonicalJson producer;

  void write(JsonWriter& out, const Occurrence& child) const;
};

// An entry whose bytes are not those that its container declares.
struct Contradiction {
  Digest id;
  Digest occurrence_id;
  Digest parent_artifact_id;
  std::string path;
  EntryKind kind = EntryKind::file;
  bool unpacked = false;
  IntegrityContradiction digests;

  void write(JsonWriter& out) const;
};

struct Manifest {
  Digest id;
  Digest root_artifact_id;
  Digest root_sha256;
  Digest graph_sha256;
  std::string_view root_format;
  std::uint64_t node_count = 0;
  std::uint64_t occurrence_count = 0;
  std::uint64_t edge_count = 0;

  [[nodiscard]] std::string id_text() const { return "agm_" + id.hex(); }
  void write(JsonWriter& out) const;
};

struct ArtifactGraph {
  Manifest manifest;
  std::vector<ArtifactNode> nodes;            // by id
  std::vector<Occurrence> occurrences;        // by path, in ICU order
  std::vector<ArtifactEdge> edges;            // by id
  std::vector<Contradiction> contradictions;  // in scan order
  std::vector<std::string> limitations;

  // A graph that was read back from some of its pages lacks items.
  bool is_complete = true;
  // REA 1.4 recorded no modes or link targets, and worded its limitations differently.
  bool is_from_rea_1_4 = false;

  // Whether the absence of a path proves anything: nothing was left out of the scan or the pages.
  [[nodiscard]] bool covers_package() const;

  // Null if there is none.
  [[nodiscard]] const Occurrence* find(std::string_view path) const;
  [[nodiscard]] const ArtifactNode* node_of(const Occurrence& occurrence) const;

  // The position in `occurrences` at which `path` stands, or would stand.
  [[nodiscard]] std::size_t position_of(std::string_view path) const;
};

// The digest in a content id, if `text` is `prefix` followed by one.
std::optional<Digest> digest_in_id(std::string_view text, std::string_view prefix);

// The content id, or null.
void write_id(JsonWriter& out, std::string_view prefix, const std::optional<Digest>& id);

}  // namespace rea
