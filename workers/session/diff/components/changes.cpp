#include "workers/session/diff/components/changes.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "ipc/shared/paths.h"
#include "workers/session/diff/package.h"
#include "workers/session/diff/quoting.h"

namespace rea::explain {
namespace {

using content::Component;
using content::Presence;
using Versions = std::map<std::string, const Component*>;  // by all that tells them apart

std::string_view change_of(const ComponentChange& change) {
  return !change.presence[0] ? "gained" : !change.presence[1] ? "lost" : "changed";
}

std::string version_of(const Component& component) {
  return component.version.empty() ? component.requirement : component.version;
}

class ComponentComparison {
 public:
  ComponentComparison(std::array<Components, 2> sides, std::span<const EntryPair* const> pairs)
      : sides_(std::move(sides)) {
    if (sides_[0].gaps.empty() && sides_[1].gaps.empty()) return;
    for (const EntryPair* pair : pairs) {
      if (!pair->is_paired()) continue;
      counterparts_[0].emplace(pair->before->path, pair->after->path);
      counterparts_[1].emplace(pair->after->path, pair->before->path);
      if (pair->has_same_content()) unchanged_.insert({pair->before->path, pair->after->path});
    }
  }

  ComponentChanges run() && {
    std::set<std::string_view> named;
    for (const std::size_t side : {1U, 0U}) {
      for (const ComponentGap& gap : sides_[side].gaps) {
        unread_[side].insert(gap.path);
        if (!unchanged_.contains(gap.path) && named.insert(gap.path).second) result_.gaps.push_back(gap);
      }
    }
    std::map<std::string, std::array<Versions, 2>> by_name;
    for (const std::size_t side : {0U, 1U}) {
      for (const Component& component : sides_[side].list) {
        if (component.presence == Presence::itself) continue;
        const std::string& purl = component.purl;
        by_name[purl.substr(0, purl.find_first_of("@?"))][side].emplace(purl + ' ' + component.requirement,
                                                                        &component);
      }
    }
    for (const auto& [purl, versions] : by_name) compare(purl, versions);
    std::ranges::stable_sort(result_.list, {}, [](const ComponentChange& change) {
      const Presence nearest = std::min(change.presence[0].value_or(Presence::development),
                                        change.presence[1].value_or(Presence::development));
      return std::tuple(nearest, change.presence[0].has_value(), change.presence[1].has_value());
    });
    return std::move(result_);
  }

 private:
  // Whether the other package has, unread, a file that names this component here.
  [[nodiscard]] bool may_be_across(const Component& component, std::size_t side) const {
    const std::set<std::string_view>& unread = unread_[1 - side];
    if (unread.contains(".")) return true;
    return std::ranges::any_of(component.testimonies, [&](const content::Testimony& testimony) {
      for (std::string_view path = sides_[side].paths[testimony.file]; !path.empty();
           path = folder_of(path)) {
        const auto counterpart = counterparts_[side].find(path);
        if (counterpart != counterparts_[side].end() && unread.contains(counterpart->second) &&
            !unchanged_.contains(path))
          return true;
      }
      return false;
    });
  }

  void compare(const std::string& purl, const std::array<Versions, 2>& versions) {
    ComponentChange change{.purl = purl};
    std::array<std::vector<const Component*>, 2> own;
    for (const std::size_t side : {0U, 1U}) {
      for (const auto& [key, component] : versions[side]) {
        change.presence[side] =
            std::min(change.presence[side].value_or(component->presence), component->presence);
        if (!versions[1 - side].contains(key) && !may_be_across(*component, side))
          own[side].push_back(component);
      }
    }
    const bool has_moved =
        change.presence[0] && change.presence[1] && change.presence[0] != change.presence[1];
    if (own[0].empty() && own[1].empty() && (!has_moved || !result_.gaps.empty())) return;
    const std::size_t shown_side = own[1].empty() && !own[0].empty() ? 0 : 1;
    const Component& shown = own[shown_side].empty() ? *versions[1].begin()->second : *own[shown_side][0];
    change.name = shown.name;
    change.path = sides_[shown_side].paths[shown.testimonies[0].file];
    // The same version from another place shows only in the package URL.
    const bool looks_alike =
        !own[0].empty() && !own[1].empty() && version_of(*own[0][0]) == version_of(*own[1][0]);
    for (const std::size_t side : {0U, 1U}) {
      for (const Component* component : own[side]) {
        std::string version = looks_alike ? component->purl : version_of(*component);
        if (!version.empty()) change.versions[side].push_back(std::move(version));
      }
    }
    result_.list.push_back(std::move(change));
  }

  std::array<Components, 2> sides_;
  std::array<std::map<std::string_view, std::string_view>, 2> counterparts_;
  std::array<std::set<std::string_view>, 2> unread_;
  std::set<std::string_view> unchanged_;
  ComponentChanges result_;
};

CanonicalJson change_json(const ComponentChange& change, std::size_t max_bytes) {
  const std::size_t text_bytes = std::max<std::size_t>(max_bytes / 16, 100);
  JsonWriter out;
  out.begin_object().field("change", change_of(change)).field("purl", inert(change.purl, 2 * text_bytes));
  out.field("name", inert(change.name, text_bytes));
  // A first screen gains more from another component than from this one's file.
  constexpr std::size_t roomy_bytes = 4000;
  if (max_bytes >= roomy_bytes) out.field("path", inert(change.path, text_bytes));
  out.field("presence",
            name_of(change.presence[1].value_or(change.presence[0].value_or(Presence::declared))));
  if (change.presence[0] && change.presence[1] && change.presence[0] != change.presence[1])
    out.field("old_presence", name_of(*change.presence[0]));
  for (const std::size_t side : {0U, 1U}) {
    if (change.versions[side].empty()) continue;
    out.key(side == 0 ? "old" : "new").begin_array();
    const std::size_t start = out.size();
    for (const std::string& version : change.versions[side]) {
      const bool is_full = out.size() - start > text_bytes;
      out.value(is_full ? "…" : inert(version, text_bytes));
      if (is_full) break;
    }
    out.end_array();
  }
  return out.end_object().finish();
}

}  // namespace

ComponentChanges compare_components(ContentWorker& worker, const std::array<Package, 2>& packages,
                                    const Contents& contents, std::span<const EntryPair* const> pairs) {
  std::array<Components, 2> sides;
  for (const std::size_t side : {0U, 1U}) {
    std::vector<const ScannedEntry*> entries;
    for (const EntryPair* pair : pairs) {
      if (const ScannedEntry* entry = side == 0 ? pair->before : pair->after) entries.push_back(entry);
    }
    sides[side] = list_components(worker, packages[side], contents, entries);
  }
  return ComponentComparison(std::move(sides), pairs).run();
}

void write_component_changes(JsonWriter& out, const ComponentChanges& changes, std::size_t max_bytes) {
  const std::size_t start = out.size();
  out.begin_object().key("totals").begin_object();
  for (const std::string_view change : {"gained", "lost", "changed"})
    out.field(change, std::ranges::count(changes.list, change, change_of));
  write_gaps(out.end_object().key("unread"), changes.gaps, max_bytes / 4);
  out.key("items").begin_array();
  for (const ComponentChange& change : changes.list) {
    const CanonicalJson item = change_json(change, max_bytes);
    if (out.size() - start + item.text().size() > max_bytes) break;
    out.value(item);
  }
  out.end_array().end_object();
}

}  // namespace rea::explain
