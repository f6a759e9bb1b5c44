#include "workers/session/diff/components/listing.h"

#include <algorithm>
#include <array>

#include "ipc/shared/paths.h"
#include "workers/session/diff/contents.h"
#include "workers/session/diff/quoting.h"

namespace rea::explain {
namespace {

using content::Component;
using content::Presence;

constexpr auto witness_names =
    std::to_array<std::string_view>({"requirement", "lock_file", "metadata", "vendor_list", "database",
                                     "built_using", "go_build_info", "cargo_auditable", "source_path"});
static_assert(witness_names.size() == static_cast<std::size_t>(content::last_witness) + 1);

// No text takes more than this share of a page, so that one component always fits.
constexpr std::size_t texts_per_page = 16;

CanonicalJson component_json(const Component& component, const Components& components,
                             std::size_t max_bytes) {
  const std::size_t text_bytes = std::max<std::size_t>(max_bytes / texts_per_page, 120);
  JsonWriter out;
  constexpr std::size_t usual_purl_bytes = 600;
  out.begin_object().field("purl", inert(component.purl, std::max(2 * text_bytes, usual_purl_bytes)));
  out.field("presence", name_of(component.presence));
  for (const auto& [key, value] : {std::pair("name", &component.name),
                                   {"version", &component.version},
                                   {"requirement", &component.requirement},
                                   {"license", &component.license}}) {
    if (!value->empty()) out.field(key, inert(*value, text_bytes));
  }
  out.key("evidence").begin_array();
  std::uint32_t cited = 0;
  for (const auto& [file, witness] : component.testimonies) {
    if (cited > 0 && out.size() > max_bytes / texts_per_page) break;
    out.begin_object().field("path", inert(components.paths[file], text_bytes));
    out.field("source", witness_names.at(static_cast<std::size_t>(witness))).end_object();
    ++cited;
  }
  out.end_array();
  if (cited < component.testimony_count) out.field("more_evidence", component.testimony_count - cited);
  return out.end_object().finish();
}

}  // namespace

std::string_view name_of(Presence presence) {
  constexpr std::array<std::string_view, 4> names{"itself", "shipped", "declared", "development"};
  return names.at(static_cast<std::size_t>(presence));
}

Components list_components(ContentWorker& worker, const Package& package, const Contents& contents,
                           std::span<const ScannedEntry* const> entries) {
  Components components;
  for (const std::string& limitation : package.limitations) components.gaps.push_back({".", limitation});
  std::vector<ContentWorker::Surveyed> files;
  std::vector<const ScannedEntry*> sources;
  for (const ScannedEntry* entry : entries) {
    if (!entry->limitation.empty()) components.gaps.push_back({entry->path, entry->limitation});
    if (entry->kind != EntryKind::file || !entry->sha256 || (entry->expanded && entry->magic == Magic::none))
      continue;
    files.push_back({{entry->path, true, entry->magic != Magic::none}, contents.range_of(*entry)});
    sources.push_back(entry);
  }
  worker.ensure_running();
  content::ComponentList found;
  try {
    found = worker.components(files, file_name(package.root.path()));
  } catch (const Failure& failure) {
    if (failure.error().code == ErrorCode::cancelled) throw;
    components.gaps.push_back({".", failure.error().message});
  }
  for (const auto& [file, reason] : found.unread) {
    const std::string obstacle = contents.obstacle_to(*sources[file]);
    components.gaps.push_back({sources[file]->path, obstacle.empty() ? reason : obstacle});
  }
  components.list = std::move(found.components);
  components.paths.resize(files.size());
  for (const Component& component : components.list) {
    for (const content::Testimony& testimony : component.testimonies)
      components.paths[testimony.file] = sources[testimony.file]->path;
  }
  return components;
}

void write_gaps(JsonWriter& out, std::span<const ComponentGap> gaps, std::size_t max_bytes) {
  const std::size_t start = out.size();
  const std::size_t text_bytes = std::max<std::size_t>(max_bytes / 4, 120);
  out.begin_object().key("items").begin_array();
  for (const auto& [path, reason] : gaps) {
    out.begin_object().field("path", inert(path, text_bytes)).field("reason", inert(reason, text_bytes));
    if (out.end_object().size() - start > max_bytes / 2) break;
  }
  out.end_array().field("total", gaps.size()).end_object();
}

std::size_t write_components(JsonWriter& out, const Components& components, std::size_t first,
                             std::size_t max_bytes) {
  const std::size_t start = out.size();
  out.begin_object().field("offset", first).key("totals").begin_object();
  for (const Presence presence : {Presence::shipped, Presence::declared, Presence::development})
    out.field(name_of(presence), std::ranges::count(components.list, presence, &Component::presence));
  write_gaps(out.end_object().key("unread"), components.gaps, max_bytes / 4);
  out.key("items").begin_array();
  std::size_t next = first;
  for (; next < components.list.size(); ++next) {
    const CanonicalJson item = component_json(components.list[next], components, max_bytes);
    if (next > first && out.size() - start + item.text().size() > max_bytes) break;
    out.value(item);
  }
  out.end_array().end_object();
  return next;
}

}  // namespace rea::explain
