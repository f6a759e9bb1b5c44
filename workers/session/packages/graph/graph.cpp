#include "workers/session/packages/graph/graph.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/collation.h"
#include "workers/session/packages/graph/vocabulary.h"

namespace rea {
namespace {

std::string contradiction_caveat(const IntegrityContradiction& digests) {
  std::string caveat = "These bytes are not what the container declares, so they prove no equivalence.";
  if (digests.block) caveat += fmt::format(" The two digests are those of block {}.", *digests.block);
  return caveat;
}

}  // namespace

std::string_view name_of(HashStatus status) {
  return vocabulary::hash_statuses.at(static_cast<std::size_t>(status));
}

void ArtifactNode::write(JsonWriter& out) const {
  out.begin_object().field("architecture", architecture).key("artifact_id").id("art_", id);
  out.field("content_state", content_state).field("executable", executable).field("format", format);
  out.field("kind", kind).field("limitations", limitations).field("media_type", media_type);
  out.field("sha256", sha256).field("size", size).end_object();
}

void Occurrence::write(JsonWriter& out) const {
  write_id(out.begin_object().key("artifact_id"), "art_", artifact_id);
  if (!attributes.empty()) out.field("attributes", attributes);
  if (!capabilities.empty()) out.field("capabilities", capabilities);
  out.field("compressed_size", compressed_size).field("declared_size", declared_size);
  out.field("encrypted", encrypted).field("entry_kind", name_of(kind)).field("executable", executable);
  if (!group.empty()) out.field("group", group);
  out.field("hash_status", name_of(status));
  if (layer != 0) out.field("layer", layer);
  out.field("limitations", limitations)
      .field("link_target", link_target)
      .field("logical_path", path)
      .field("mode", mode);
  out.key("occurrence_id").id("occ_", id);
  if (!owner.empty()) out.field("owner", owner);
  write_id(out.key("parent_occurrence_id"), "occ_", parent_id);
  out.field("source_location", nullptr).end_object();
}

void ArtifactEdge::write(JsonWriter& out, const Occurrence& child) const {
  out.begin_object().key("child_artifact_id").id("art_", child_artifact_id).key("edge_id").id("edge_", id);
  out.field("logical_path", child.path).key("occurrence_id").id("occ_", child.id).field("ordinal", ordinal);
  out.key("parent_artifact_id").id("art_", parent_artifact_id);
  out.field("producer", producer).field("relation", relation).end_object();
}

void Contradiction::write(JsonWriter& out) const {
  out.begin_object().key("contradiction_id").id("ic_", id).field("declared_sha256", digests.declared);
  out.field("entry_kind", name_of(kind));
  out.key("limitations").begin_array().value(contradiction_caveat(digests)).end_array();
  out.field("logical_path", path).field("observed_sha256", digests.observed);
  out.key("occurrence_id").id("occ_", occurrence_id).key("parent_artifact_id").id("art_", parent_artifact_id);
  out.field("provenance", "container-integrity-metadata-versus-observed-bytes");
  out.field("trust", "observed-untrusted").field("unpacked", unpacked).end_object();
}

void Manifest::write(JsonWriter& out) const {
  out.begin_object().field("edge_count", edge_count).field("graph_sha256", graph_sha256);
  out.key("manifest_id").id("agm_", id).field("node_count", node_count);
  out.field("occurrence_count", occurrence_count).key("root_artifact_id").id("art_", root_artifact_id);
  out.field("root_format", root_format).field("root_sha256", root_sha256);
  out.field("schema_version", 1).end_object();
}

bool ArtifactGraph::covers_package() const {
  // Contradictions bring one limitation, which counts them and hides nothing.
  return is_complete && limitations.size() == (contradictions.empty() ? 0 : 1);
}

std::size_t ArtifactGraph::position_of(std::string_view path) const {
  const auto precedes = [path](const Occurrence& occurrence) { return icu_less(occurrence.path, path); };
  return std::partition_point(occurrences.begin(), occurrences.end(), precedes) - occurrences.begin();
}

const Occurrence* ArtifactGraph::find(std::string_view path) const {
  // Distinct paths can collate as equal.
  for (std::size_t at = position_of(path); at < occurrences.size(); ++at) {
    if (occurrences[at].path == path) return &occurrences[at];
    if (icu_less(path, occurrences[at].path)) break;
  }
  return nullptr;
}

const ArtifactNode* ArtifactGraph::node_of(const Occurrence& occurrence) const {
  return occurrence.node == no_index ? nullptr : &nodes[occurrence.node];
}

std::optional<Digest> digest_in_id(std::string_view text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return std::nullopt;
  return Digest::from_hex(text.substr(prefix.size()));
}

void write_id(JsonWriter& out, std::string_view prefix, const std::optional<Digest>& id) {
  if (id) {
    out.id(prefix, *id);
  } else {
    out.value(nullptr);
  }
}

}  // namespace rea
