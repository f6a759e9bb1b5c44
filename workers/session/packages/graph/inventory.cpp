#include "workers/session/packages/graph/inventory.h"

#include <algorithm>
#include <utility>

#include "workers/session/json/json_view.h"
#include "workers/session/packages/graph/scan_members.h"

namespace rea {
namespace {

// The items of one list that are paged: all of them, or those that a filter chose.
class Selection {
 public:
  explicit Selection(std::size_t size) : size_(size) {}
  explicit Selection(std::vector<GraphIndex> chosen) : chosen_(std::move(chosen)) {
    std::erase(*chosen_, no_index);
    std::sort(chosen_->begin(), chosen_->end());
    chosen_->erase(std::unique(chosen_->begin(), chosen_->end()), chosen_->end());
    size_ = chosen_->size();
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  std::size_t operator[](std::size_t position) const { return chosen_ ? (*chosen_)[position] : position; }

 private:
  std::optional<std::vector<GraphIndex>> chosen_;
  std::size_t size_ = 0;
};

struct Selections {
  Selection nodes;
  Selection occurrences;
  Selection edges;
};

Selections select(const ArtifactGraph& graph, const std::optional<PathFilter>& filter) {
  if (!filter) {
    return {Selection(graph.nodes.size()), Selection(graph.occurrences.size()),
            Selection(graph.edges.size())};
  }
  std::vector<GraphIndex> nodes;
  std::vector<GraphIndex> occurrences;
  std::vector<GraphIndex> edges;
  for (GraphIndex index = 0; index < graph.occurrences.size(); ++index) {
    const Occurrence& occurrence = graph.occurrences[index];
    if (!filter->matches(occurrence.path)) continue;
    nodes.push_back(occurrence.node);
    occurrences.push_back(index);
    edges.push_back(occurrence.edge);
  }
  return {Selection(std::move(nodes)), Selection(std::move(occurrences)), Selection(std::move(edges))};
}

CanonicalJson parameters_of(const ScanOptions& options, const InventoryPage& page) {
  JsonWriter out;
  write_limit_members(out.begin_object(), options.limits);
  out.field("node_offset", page.nodes.offset).field("node_limit", page.nodes.limit);
  out.field("occurrence_offset", page.occurrences.offset).field("occurrence_limit", page.occurrences.limit);
  out.field("edge_offset", page.edges.offset).field("edge_limit", page.edges.limit);
  out.field("integrity_policy", integrity_policy_of(options));
  out.field("integrity_continue_approved", options.records_contradictions || page.has_idle_approval);
  out.field("max_integrity_mismatches", options.max_integrity_mismatches);
  out.field("native_mount_approved", options.reads_disk_images).field("expand_depth", options.expand_depth);
  if (!options.image.empty()) out.field("image", options.image);
  if (page.filter) out.field("path_glob", page.filter->glob);
  return out.end_object().finish();
}

CanonicalJson result_of(const Inventory& inventory, const InventoryPage& page, const Selections& chosen) {
  const ArtifactGraph& graph = *inventory.graph;
  JsonWriter out;
  write_page(out.begin_object().key("edges"), page.edges, chosen.edges.size(), [&](std::uint64_t position) {
    const ArtifactEdge& edge = graph.edges[chosen.edges[position]];
    edge.write(out, graph.occurrences[edge.occurrence]);
  });
  out.field("integrity_contradictions", graph.contradictions).field("limitations", graph.limitations);
  write_limit_members(out.key("limits").begin_object(), inventory.options.limits).end_object();
  out.field("manifest", graph.manifest);
  write_page(out.key("nodes"), page.nodes, chosen.nodes.size(),
             [&](std::uint64_t position) { graph.nodes[chosen.nodes[position]].write(out); });
  write_page(out.key("occurrences"), page.occurrences, chosen.occurrences.size(),
             [&](std::uint64_t position) { graph.occurrences[chosen.occurrences[position]].write(out); });
  out.key("provenance").begin_array().end_array().end_object();
  // A copy has no spare capacity, and hundreds of pages may be kept.
  return CanonicalJson::adopt(std::string(out.finish().text()));
}

CanonicalJson locations_of(const ArtifactGraph& graph, Page page, const Selection& chosen) {
  JsonWriter out;
  out.begin_array();
  for (std::uint64_t position = page.begin(chosen.size()); position < page.end(chosen.size()); ++position) {
    out.begin_object().field("kind", "artifact-path");
    out.field("path", graph.occurrences[chosen[position]].path).end_object();
  }
  return out.end_array().finish();
}

}  // namespace

Provider artifact_provider() {
  return {"rea-artifact-graph", "REA safe artifact graph provider", "1"};
}

Subject subject_of(const Inventory& inventory) {
  std::string_view name = inventory.path;
  while (name.size() > 1 && name.ends_with('/')) name.remove_suffix(1);
  if (name.size() > 1) name.remove_prefix(name.rfind('/') + 1);
  return {.name = std::string(name),
          .sha256 = inventory.graph->manifest.root_sha256,
          .format = std::string(inventory.graph->manifest.root_format),
          .local_path = inventory.path};
}

EvidencePtr inventory_evidence(const Inventory& inventory, const InventoryPage& page) {
  const Selections chosen = select(*inventory.graph, page.filter);
  return seal({.subject = subject_of(inventory),
               .provider = artifact_provider(),
               .operation = std::string(inventory_operation),
               .parameters = parameters_of(inventory.options, page),
               .normalized_result = result_of(inventory, page, chosen),
               .limitations = inventory.graph->limitations,
               .locations = locations_of(*inventory.graph, page.occurrences, chosen.occurrences)});
}

PagedGraph paginate(const Inventory& inventory, std::uint64_t page_size, const Cancellation& cancellation) {
  PagedGraph paged{.graph = inventory.graph};
  // No list is longer than that of the occurrences.
  const std::size_t count = inventory.graph->occurrences.size();
  for (std::uint64_t offset = 0; offset < count; offset += page_size) {
    cancellation.check();
    const Page page{.offset = offset, .limit = page_size};
    paged.page_of_occurrence.resize(page.end(count), static_cast<std::uint32_t>(paged.pages.size()));
    paged.pages.push_back(inventory_evidence(inventory, {.nodes = page, .occurrences = page, .edges = page}));
  }
  return paged;
}

const Evidence& PagedGraph::page_for(const Occurrence* occurrence, std::string_view path) const {
  if (page_of_occurrence.empty()) return *pages.front();
  const std::size_t position =
      occurrence != nullptr ? occurrence - graph->occurrences.data() : graph->position_of(path);
  return *pages[page_of_occurrence[std::min(position, page_of_occurrence.size() - 1)]];
}

std::vector<std::string> PagedGraph::page_ids() const {
  std::vector<std::string> ids;
  ids.reserve(pages.size());
  for (const EvidencePtr& page : pages) ids.push_back(page->id);
  return ids;
}

std::optional<std::string> manifest_id_in(const Evidence& record) {
  if (record.operation != inventory_operation) return std::nullopt;
  const JsonView id = JsonView(record.normalized_result)["manifest"]["manifest_id"];
  return id.is_string() ? std::optional(id.string()) : std::nullopt;
}

}  // namespace rea
