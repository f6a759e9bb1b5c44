#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "workers/session/diff/components/listing.h"
#include "workers/session/diff/pairing.h"

namespace rea::explain {

// One component, in whichever versions the two packages have it.
struct ComponentChange {
  std::string purl;  // without a version
  std::string name;
  std::string path;                                  // of a file that shows the change
  std::array<std::vector<std::string>, 2> versions;  // those that only the old, and only the new, package has
  std::array<std::optional<content::Presence>, 2> presence;  // none where it is absent
};

struct ComponentChanges {
  std::vector<ComponentChange> list;  // what is shipped comes first
  std::vector<ComponentGap> gaps;     // among the files that differ

  [[nodiscard]] bool empty() const { return list.empty() && gaps.empty(); }
};

// What an unread file may still name is neither gained nor lost.
ComponentChanges compare_components(ContentWorker& worker, const std::array<Package, 2>& packages,
                                    const Contents& contents, std::span<const EntryPair* const> pairs);

// {items, totals, unread}, in about `max_bytes`.
void write_component_changes(JsonWriter& out, const ComponentChanges& changes, std::size_t max_bytes);

}  // namespace rea::explain
