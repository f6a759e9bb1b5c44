#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/artifact.h"
#include "ipc/components.h"
#include "workers/session/json/canonical_json.h"

namespace rea::explain {

class Contents;
class ContentWorker;
struct Package;

// A place that may hold or name components which are not listed.
struct ComponentGap {
  std::string path;  // "." for the package as a whole
  std::string reason;
};

struct Components {
  std::vector<content::Component> list;
  std::vector<std::string> paths;  // by the numbers that testimonies give; empty if none does
  std::vector<ComponentGap> gaps;
};

// Of those of the package's entries that `entries` points to. A worker's failure is a gap.
Components list_components(ContentWorker& worker, const Package& package, const Contents& contents,
                           std::span<const ScannedEntry* const> entries);

std::string_view name_of(content::Presence presence);

// {items, totals, unread}: as many components from `first` on as fit in about `max_bytes`. Returns the
// number of the next, which is beyond `first` if there is one.
std::size_t write_components(JsonWriter& out, const Components& components, std::size_t first,
                             std::size_t max_bytes);

// {items, total}, with as many as fit but at least one.
void write_gaps(JsonWriter& out, std::span<const ComponentGap> gaps, std::size_t max_bytes);

}  // namespace rea::explain
