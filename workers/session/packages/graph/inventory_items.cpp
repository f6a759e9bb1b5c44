#include "workers/session/packages/graph/inventory_items.h"

#include <fmt/core.h>

#include "workers/session/packages/graph/vocabulary.h"

namespace rea {
namespace {

std::size_t position_in(std::span<const vocabulary::Word> words, const JsonView& value) {
  for (std::size_t position = 0; position < words.size(); ++position) {
    if (value.is(words[position])) return position;
  }
  value.must_be("one of the words that the format defines");
}

std::string_view read_word(std::span<const vocabulary::Word> words, const JsonView& value) {
  return words[position_in(words, value)];
}

EntryKind read_entry_kind(const JsonView& value) {
  return static_cast<EntryKind>(position_in(vocabulary::entry_kinds, value));
}

std::optional<Digest> read_optional_id(const JsonView& value, std::string_view prefix) {
  return value.is_null() ? std::nullopt : std::optional(read_id(value, prefix));
}

std::optional<std::uint64_t> read_optional_count(const JsonView& value) {
  return value.is_null() ? std::nullopt : std::optional(value.count());
}

}  // namespace

Digest read_id(const JsonView& value, std::string_view prefix) {
  const std::optional<Digest> digest =
      value.is_string() ? digest_in_id(value.string(), prefix) : std::nullopt;
  if (!digest) value.must_be(fmt::format("{} followed by a SHA-256", prefix));
  return *digest;
}

std::string_view read_format(const JsonView& value) {
  const std::optional<vocabulary::Word> format = vocabulary::find_format(value.string());
  if (!format) value.must_be("a known artifact format");
  return *format;
}

Manifest read_manifest(const JsonView& item) {
  if (item.at("schema_version").count() != 1) item.at("schema_version").must_be("1");
  return {.id = read_id(item.at("manifest_id"), "agm_"),
          .root_artifact_id = read_id(item.at("root_artifact_id"), "art_"),
          .root_sha256 = item.at("root_sha256").digest(),
          .graph_sha256 = item.at("graph_sha256").digest(),
          .root_format = read_format(item.at("root_format")),
          .node_count = item.at("node_count").count(),
          .occurrence_count = item.at("occurrence_count").count(),
          .edge_count = item.at("edge_count").count()};
}

ArtifactNode read_node(const JsonView& item) {
  return {.id = read_id(item.at("artifact_id"), "art_"),
          .sha256 = item.at("sha256").digest(),
          .size = item.at("size").count(),
          .kind = read_word(vocabulary::node_kinds, item.at("kind")),
          .format = read_format(item.at("format")),
          .content_state = read_word(vocabulary::content_states, item.at("content_state")),
          .executable = item.at("executable").flag(),
          .architecture = item.at("architecture").optional_string(),
          .media_type = item.at("media_type").optional_string(),
          .limitations = item.at("limitations").strings()};
}

Occurrence read_occurrence(const JsonView& item) {
  return {
      .id = read_id(item.at("occurrence_id"), "occ_"),
      .path = item.at("logical_path").string(),
      .kind = read_entry_kind(item.at("entry_kind")),
      .status = static_cast<HashStatus>(position_in(vocabulary::hash_statuses, item.at("hash_status"))),
      .executable = item.at("executable").flag(),
      .encrypted = item.at("encrypted").flag(),
      .artifact_id = read_optional_id(item.at("artifact_id"), "art_"),
      .parent_id = read_optional_id(item.at("parent_occurrence_id"), "occ_"),
      .mode = read_optional_count(item["mode"]),
      .layer = static_cast<std::uint32_t>(read_optional_count(item["layer"]).value_or(0)),
      .declared_size = read_optional_count(item.at("declared_size")),
      .compressed_size = read_optional_count(item.at("compressed_size")),
      .link_target = item["link_target"].optional_string(),
      .capabilities = item["capabilities"].optional_string().value_or(""),
      .owner = item["owner"].optional_string().value_or(""),
      .group = item["group"].optional_string().value_or(""),
      .attributes = item["attributes"].is_null() ? std::vector<std::string>() : item["attributes"].strings(),
      .limitations = item.at("limitations").strings()};
}

UnlinkedEdge read_edge(const JsonView& item) {
  return {.edge = {.id = read_id(item.at("edge_id"), "edge_"),
                   .parent_artifact_id = read_id(item.at("parent_artifact_id"), "art_"),
                   .child_artifact_id = read_id(item.at("child_artifact_id"), "art_"),
                   .ordinal = static_cast<std::uint32_t>(item.at("ordinal").count()),
                   .relation = read_word(vocabulary::relations, item.at("relation")),
                   .producer = item.at("producer").copy()},
          .occurrence_id = read_id(item.at("occurrence_id"), "occ_"),
          .path = item.at("logical_path").string()};
}

Contradiction read_contradiction(const JsonView& item) {
  if (!item.at("trust").is("observed-untrusted")) item.at("trust").must_be("observed-untrusted");
  return {.id = read_id(item.at("contradiction_id"), "ic_"),
          .occurrence_id = read_id(item.at("occurrence_id"), "occ_"),
          .parent_artifact_id = read_id(item.at("parent_artifact_id"), "art_"),
          .path = item.at("logical_path").string(),
          .kind = read_entry_kind(item.at("entry_kind")),
          .unpacked = item.at("unpacked").flag(),
          .digests = {.declared = item.at("declared_sha256").digest(),
                      .observed = item.at("observed_sha256").digest()}};
}

}  // namespace rea
