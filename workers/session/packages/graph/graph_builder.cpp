#include "workers/session/packages/graph/graph_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>

#include "ipc/image.h"
#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/packages/graph/classification.h"
#include "workers/session/packages/graph/content_ids.h"
#include "workers/session/packages/graph/graph_digest.h"
#include "workers/session/packages/graph/ordering.h"
#include "workers/session/packages/graph/vocabulary.h"

namespace rea {
namespace {

constexpr GraphIndex root_index = 0;
constexpr std::size_t steps_between_checks = 1024;

std::launch launch_for(std::size_t items) {
  constexpr std::size_t worth_a_thread = 512;
  return items < worth_a_thread ? std::launch::deferred : std::launch::async;
}

HashStatus status_of(const ScannedEntry& entry) {
  if (entry.kind == EntryKind::symlink) return HashStatus::not_hashed;
  if (entry.contradiction) return HashStatus::mismatched;
  return entry.sha256 || entry.kind == EntryKind::directory ? HashStatus::verified : HashStatus::unavailable;
}

std::vector<std::string> limitations_of(const ScannedEntry& entry) {
  std::vector<std::string> limitations;
  if (!entry.limitation.empty()) limitations.push_back(entry.limitation);
  if (!entry.ambiguity.empty()) limitations.push_back(entry.ambiguity);
  if (entry.kind == EntryKind::symlink) limitations.emplace_back("The link was not followed.");
  if (entry.contradiction) limitations.emplace_back("The container declares another digest for this entry.");
  return limitations;
}

// Until sort(), occurrences stand in scan order: the root, then entry n at n + 1.
class GraphBuilder {
 public:
  GraphBuilder(const Scan& scan, const Cancellation& cancellation)
      : scan_(scan), cancellation_(cancellation), occurrences_(graph_.occurrences) {}

  ArtifactGraph build(std::string_view root_path) {
    // These need only the paths.
    auto by_path =
        std::async(launch_for(end_index()), [this] { return path_order(scanned_paths(), cancellation_); });
    auto mapped_sources = std::async(launch_for(end_index()), [this] { return find_mapped_sources(); });
    add_occurrences();
    add_folder_nodes();
    add_root_node(root_path);
    auto node_moves =
        std::async(launch_for(end_index()), [this] { return reorder(graph_.nodes, id_order(graph_.nodes)); });
    name_occurrences();
    add_edges(mapped_sources.get());
    add_contradictions();
    add_limitations();
    sort(by_path.get(), node_moves.get());
    seal_manifest();
    return std::move(graph_);
  }

 private:
  struct ParentSearch {
    std::string_view folder;
    GraphIndex container;
    GraphIndex parent;
  };

  [[nodiscard]] const ScannedEntry& entry_at(GraphIndex index) const { return scan_.entries[index - 1]; }
  [[nodiscard]] GraphIndex end_index() const { return static_cast<GraphIndex>(scan_.entries.size() + 1); }

  [[nodiscard]] std::vector<std::string_view> scanned_paths() const {
    std::vector<std::string_view> paths{"."};
    for (const ScannedEntry& entry : scan_.entries) paths.emplace_back(entry.path);
    return paths;
  }

  void stay_cancellable() {
    if (++steps_ % steps_between_checks == 0) cancellation_.check();
  }

  // Ids do not depend on each other, so a long list is named from both halves at once.
  template <class Item, class Name>
  void name_each(std::vector<Item>& items, Name name) const {
    const auto name_all = [&](std::span<Item> part) {
      ContentIds ids;
      for (std::size_t step = 0; Item & item : part) {
        if (++step % steps_between_checks == 0) cancellation_.check();
        item.id = name(ids, item);
      }
    };
    const std::size_t half = items.size() / 2;
    auto second = std::async(launch_for(items.size()), name_all, std::span(items).subspan(half));
    name_all(std::span(items).first(half));
    second.get();
  }

  void add_occurrences() {
    occurrences_.reserve(end_index());
    graph_.nodes.reserve(end_index());
    node_by_sha256_.reserve(end_index());
    is_nested_.resize(end_index());
    occurrences_.push_back({.path = ".",
                            .kind = scan_.sha256 ? EntryKind::file : EntryKind::directory,
                            .declared_size = scan_.sha256 ? std::optional(scan_.size) : std::nullopt,
                            .magic = scan_.magic,
                            .expanded = !scan_.entries.empty()});
    for (GraphIndex index = 1; index < end_index(); ++index) {
      stay_cancellable();
      add_occurrence(index, entry_at(index));
    }
  }

  void add_occurrence(GraphIndex index, const ScannedEntry& entry) {
    const GraphIndex container = entry.container ? *entry.container + 1 : no_index;
    is_nested_[index] = entry.kind == EntryKind::slice || entry.outside_members ||
                        (entry.container && !is_opened_in_place(container));
    occurrences_.push_back({.path = entry.path,
                            .kind = entry.outside_members ? EntryKind::slice : entry.kind,
                            .status = status_of(entry),
                            .executable = entry.executable,
                            .encrypted = entry.encrypted,
                            .mode = entry.mode,
                            .layer = entry.layer,
                            .declared_size = entry.declared_size,
                            .compressed_size = entry.compressed_size,
                            .link_target = entry.link_target,
                            .capabilities = entry.capabilities,
                            .owner = entry.owner,
                            .group = entry.group,
                            .attributes = entry.attributes,
                            .limitations = limitations_of(entry),
                            .parent = find_parent(entry.path, is_nested_[index] ? container : no_index),
                            .container = container,
                            .magic = entry.magic,
                            .expanded = entry.expanded});
    if (entry.kind == EntryKind::directory) {
      folders_.emplace(entry.path, index);
      last_search_.reset();
    } else if (entry.sha256) {
      attach(index, file_node(entry));
    }
  }

  // The members of an ASAR in a folder count as that folder's. Those of any other nested archive
  // belong to the archive, so that no folder's digest depends on how deep a scan went.
  [[nodiscard]] bool is_opened_in_place(GraphIndex container) const {
    const ScannedEntry& archive = entry_at(container);
    return !scan_.sha256 && !scan_.image && !archive.container &&
           ascii_lower(archive.path).ends_with(".asar");
  }

  // The nearest folder scanned so far, looking no higher than `container`.
  [[nodiscard]] GraphIndex nearest_folder(std::string_view start, GraphIndex container) const {
    const std::size_t floor = container == no_index ? 0 : entry_at(container).path.size();
    for (std::string_view above = start; above.size() > floor; above = folder_of(above)) {
      if (const auto found = folders_.find(above); found != folders_.end()) return found->second;
    }
    return container == no_index ? root_index : container;
  }

  // Most entries lie beside the one before them.
  GraphIndex find_parent(std::string_view path, GraphIndex container) {
    const std::string_view folder = folder_of(path);
    if (!last_search_ || last_search_->folder != folder || last_search_->container != container)
      last_search_ = {folder, container, nearest_folder(folder, container)};
    return last_search_->parent;
  }

  static ArtifactNode make_node(const Digest& sha256, Classification type, std::string_view content_state) {
    return {.sha256 = sha256, .kind = type.kind, .format = type.format, .content_state = content_state};
  }

  static ArtifactNode file_node(const ScannedEntry& entry) {
    ArtifactNode node = make_node(*entry.sha256, classify_entry(entry), "embedded");
    node.size = entry.size;
    node.executable = entry.executable;
    if (entry.kind == EntryKind::slice) {
      node.architecture = vocabulary::find(vocabulary::architectures, file_name(entry.path));
    }
    if (entry.contradiction) node.limitations = {"These bytes failed an integrity check and are untrusted."};
    return node;
  }

  // Equal bytes share a node. The last to arrive describes it, but a framework folder stays one.
  void attach(GraphIndex index, ArtifactNode node) {
    const auto [slot, is_new] = node_by_sha256_.try_emplace(node.sha256, graph_.nodes.size());
    node.id = is_new ? ids_.artifact(node.sha256) : graph_.nodes[slot->second].id;
    occurrences_[index].node = slot->second;
    occurrences_[index].artifact_id = node.id;
    if (is_new) {
      graph_.nodes.push_back(std::move(node));
    } else if (node.content_state != "virtual" || graph_.nodes[slot->second].kind != "framework") {
      graph_.nodes[slot->second] = std::move(node);
    }
  }

  void add_folder_nodes() {
    std::vector<std::vector<GraphIndex>> children(end_index());
    std::vector<std::pair<std::ptrdiff_t, GraphIndex>> deepest_first;
    for (GraphIndex index = 1; index < end_index(); ++index) {
      const Occurrence& occurrence = occurrences_[index];
      children[occurrence.parent].push_back(index);
      if (occurrence.kind != EntryKind::directory) continue;
      deepest_first.emplace_back(-std::count(occurrence.path.begin(), occurrence.path.end(), '/'), index);
    }
    std::sort(deepest_first.begin(), deepest_first.end());
    for (const auto& [depth, index] : deepest_first) {
      attach(index, make_node(folder_digest(children[index]), classify_entry(entry_at(index)), "virtual"));
    }
  }

  Digest folder_digest(const std::vector<GraphIndex>& children) {
    std::vector<std::string_view> names;
    names.reserve(children.size());
    for (const GraphIndex child : children) names.push_back(file_name(occurrences_[child].path));
    JsonWriter& out = hasher_.out().begin_object().key("children").begin_array();
    for (const GraphIndex position : path_order(names, cancellation_)) {
      stay_cancellable();
      const Occurrence& child = occurrences_[children[position]];
      write_id(out.begin_object().key("artifact_id"), "art_", child.artifact_id);
      out.field("entry_kind", name_of(child.kind)).field("name", names[position]).end_object();
      hasher_.relieve();
    }
    out.end_array().field("kind", "directory").end_object();
    return hasher_.finish();
  }

  Digest root_folder_digest() {
    if (scan_.image) {
      const Scan stored{.format = scan_.format, .entries = scan_.image->layout};
      return build_graph(stored, ".", cancellation_).manifest.root_sha256;
    }
    JsonWriter& out = hasher_.out().begin_object().key("children").begin_array();
    for (GraphIndex index = 1; index < end_index(); ++index) {
      if (is_nested_[index]) continue;
      stay_cancellable();
      write_id(out.begin_object().key("artifact_id"), "art_", occurrences_[index].artifact_id);
      out.field("logical_path", occurrences_[index].path).end_object();
      hasher_.relieve();
    }
    out.end_array().field("kind", "directory-root").end_object();
    return hasher_.finish();
  }

  void add_root_node(std::string_view root_path) {
    const Digest sha256 = scan_.sha256 ? *scan_.sha256 : root_folder_digest();
    ArtifactNode root = make_node(sha256, classify_root(scan_, root_path), "materialized");
    root.size = scan_.sha256 ? scan_.size : 0;
    graph_.manifest = {
        .root_artifact_id = ids_.artifact(sha256), .root_sha256 = sha256, .root_format = root.format};
    attach(root_index, std::move(root));
  }

  void name_occurrences() {
    name_each(occurrences_, [this](ContentIds& ids, const Occurrence& occurrence) {
      return ids.occurrence(graph_.manifest.root_artifact_id, occurrence.path, occurrence.kind);
    });
    for (Occurrence& occurrence : occurrences_) {
      if (occurrence.parent != no_index) occurrence.parent_id = occurrences_[occurrence.parent].id;
    }
  }

  // For each occurrence `x.map`, the occurrence `x` if there is one.
  [[nodiscard]] std::vector<GraphIndex> find_mapped_sources() const {
    std::map<std::string_view, GraphIndex> maps;
    for (GraphIndex index = 1; index < end_index(); ++index) {
      if (const auto source = mapped_path(entry_at(index).path)) maps.emplace(*source, index);
    }
    std::vector<GraphIndex> sources(end_index(), no_index);
    for (GraphIndex index = 1; index < end_index(); ++index) {
      if (const auto map = maps.find(entry_at(index).path); map != maps.end()) sources[map->second] = index;
    }
    return sources;
  }

  static std::optional<std::string_view> mapped_path(std::string_view path) {
    constexpr std::string_view suffix = ".map";
    return path.ends_with(suffix) ? std::optional(path.substr(0, path.size() - suffix.size())) : std::nullopt;
  }

  [[nodiscard]] Digest parent_artifact(const Occurrence& occurrence) const {
    return occurrences_[occurrence.parent].artifact_id.value_or(graph_.manifest.root_artifact_id);
  }

  void add_edges(const std::vector<GraphIndex>& mapped_sources) {
    graph_.edges.reserve(scan_.entries.size());
    for (GraphIndex index = 1; index < end_index(); ++index) {
      stay_cancellable();
      Occurrence& child = occurrences_[index];
      if (!child.artifact_id) continue;
      child.edge = static_cast<GraphIndex>(graph_.edges.size());
      ArtifactEdge edge{.parent_artifact_id = parent_artifact(child),
                        .child_artifact_id = *child.artifact_id,
                        .occurrence = index,
                        .ordinal = child.edge,
                        .relation = relation_of(entry_at(index))};
      if (const GraphIndex source = mapped_sources[index]; source != no_index)
        edge.parent_artifact_id = occurrences_[source].artifact_id.value_or(edge.parent_artifact_id);
      graph_.edges.push_back(std::move(edge));
    }
    name_each(graph_.edges, [this](ContentIds& ids, const ArtifactEdge& edge) {
      const Occurrence& child = occurrences_[edge.occurrence];
      return ids.edge(edge, child.id, child.path);
    });
  }

  void add_contradictions() {
    for (GraphIndex index = 1; index < end_index(); ++index) {
      const ScannedEntry& entry = entry_at(index);
      if (!entry.contradiction) continue;
      Contradiction contradiction{.occurrence_id = occurrences_[index].id,
                                  .parent_artifact_id = parent_artifact(occurrences_[index]),
                                  .path = entry.path,
                                  .kind = entry.kind,
                                  .unpacked = entry.unpacked,
                                  .digests = *entry.contradiction};
      contradiction.id = ids_.contradiction(graph_.manifest.root_artifact_id, contradiction);
      graph_.contradictions.push_back(std::move(contradiction));
    }
  }

  void add_limitations() {
    graph_.limitations = scan_.limitations;
    if (scan_.format.empty() && scan_.limitations.empty()) {
      graph_.limitations.push_back(
          fmt::format("REA found no archive that it opens in this file. Its {} were hashed as one, so "
                      "anything packed inside them is not listed.",
                      counted(scan_.size, "byte")));
    }
    if (const std::size_t count = graph_.contradictions.size(); count > 0) {
      graph_.limitations.push_back(fmt::format("{} integrity {} recorded; those bytes are untrusted.", count,
                                               count == 1 ? "contradiction was" : "contradictions were"));
    }
  }

  void sort(const std::vector<GraphIndex>& by_path, const std::vector<GraphIndex>& node_moves) {
    auto sorting_edges =
        std::async(launch_for(end_index()), [this] { return reorder(graph_.edges, id_order(graph_.edges)); });
    const std::vector<GraphIndex> moves = reorder(occurrences_, by_path);
    const std::vector<GraphIndex> edge_moves = sorting_edges.get();
    const auto follow = [](GraphIndex& index, const std::vector<GraphIndex>& table) {
      if (index != no_index) index = table[index];
    };
    for (Occurrence& occurrence : occurrences_) {
      follow(occurrence.node, node_moves);
      follow(occurrence.edge, edge_moves);
      follow(occurrence.parent, moves);
      follow(occurrence.container, moves);
    }
    for (ArtifactEdge& edge : graph_.edges) follow(edge.occurrence, moves);
  }

  void seal_manifest() {
    Manifest& manifest = graph_.manifest;
    manifest.graph_sha256 = graph_digest(graph_, cancellation_);
    manifest.id = ids_.manifest(manifest.root_artifact_id, manifest.graph_sha256);
    manifest.node_count = graph_.nodes.size();
    manifest.occurrence_count = occurrences_.size();
    manifest.edge_count = graph_.edges.size();
  }

  const Scan& scan_;
  const Cancellation& cancellation_;
  ArtifactGraph graph_;
  std::vector<Occurrence>& occurrences_;
  ContentIds ids_;
  JsonHasher hasher_;
  // Paths are chosen by the package's author, so they go in a tree, where no choice is slow.
  std::map<std::string_view, GraphIndex> folders_;
  std::optional<ParentSearch> last_search_;
  std::unordered_map<Digest, GraphIndex> node_by_sha256_;
  std::vector<bool> is_nested_;
  std::size_t steps_ = 0;
};

}  // namespace

ArtifactGraph build_graph(const Scan& scan, std::string_view root_path, const Cancellation& cancellation) {
  return GraphBuilder(scan, cancellation).build(root_path);
}

}  // namespace rea
