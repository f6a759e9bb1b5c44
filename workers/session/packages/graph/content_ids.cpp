#include "workers/session/packages/graph/content_ids.h"

namespace rea {

void JsonHasher::relieve() {
  constexpr std::size_t comfortable_bytes = 32 << 10;
  if (out_.size() > comfortable_bytes) out_.drain([this](std::string_view text) { hasher_.update(text); });
}

Digest JsonHasher::finish() {
  out_.finish([this](std::string_view text) { hasher_.update(text); });
  return hasher_.finish();
}

Digest ContentIds::artifact(const Digest& sha256) {
  hasher_.out().begin_object().field("schema_version", 1).field("sha256", sha256).end_object();
  return hasher_.finish();
}

Digest ContentIds::occurrence(const Digest& root_artifact_id, std::string_view path, EntryKind kind) {
  JsonWriter& out = hasher_.out().begin_object();
  if (path == ".") {
    out.key("root");
  } else {
    out.field("entry_kind", name_of(kind)).field("logical_path", path).key("root_artifact_id");
  }
  out.id("art_", root_artifact_id).end_object();
  return hasher_.finish();
}

Digest ContentIds::edge(const ArtifactEdge& edge, const Digest& occurrence_id, std::string_view path) {
  JsonWriter& out = hasher_.out().begin_object();
  out.key("child_artifact_id").id("art_", edge.child_artifact_id).field("logical_path", path);
  out.key("occurrence_id").id("occ_", occurrence_id);
  out.key("parent_artifact_id").id("art_", edge.parent_artifact_id);
  out.field("relation", edge.relation).end_object();
  return hasher_.finish();
}

Digest ContentIds::contradiction(const Digest& root_artifact_id, const Contradiction& contradiction) {
  JsonWriter& out = hasher_.out().begin_object();
  out.field("declared_sha256", contradiction.digests.declared).field("logical_path", contradiction.path);
  out.field("observed_sha256", contradiction.digests.observed);
  out.key("root_artifact_id").id("art_", root_artifact_id).end_object();
  return hasher_.finish();
}

Digest ContentIds::manifest(const Digest& root_artifact_id, const Digest& graph_sha256) {
  JsonWriter& out = hasher_.out().begin_object().field("graph_sha256", graph_sha256);
  out.key("root_artifact_id").id("art_", root_artifact_id).field("schema_version", 1).end_object();
  return hasher_.finish();
}

}  // namespace rea
