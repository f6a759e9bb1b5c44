#include "broker/operations/explain/package.h"

#include <algorithm>

#include "broker/evidence/artifacts/graph_builder.h"
#include "broker/evidence/artifacts/inventory.h"
#include "broker/operations/inventory/graph_cache.h"

namespace rea::explain {
namespace {

bool is_one_file(const Scan& scan) {
  const std::string& format = scan.format;
  const bool is_compressed = format == "gzip" || format == "xz" || format == "zstd" || format == "bzip2";
  const bool is_unopened = scan.sha256 && scan.entries.empty() && !scan.limitations.empty();
  return format.empty() || format == "mach-o-universal" || (is_compressed && scan.entries.size() == 1) ||
         is_unopened;
}

}  // namespace

void Package::scan(const Call& call, const std::string& leaf_name) {
  reader = std::make_unique<PackageReader>(call, root, options);
  Scan scanned = reader->scan(call);
  const Inventory listed{
      root.path(), options,
      std::make_shared<const ArtifactGraph>(build_graph(scanned, root.path(), call.cancellation()))};
  remember_inventory(call.session(), listed);
  manifest_id = listed.graph->manifest.id_text();
  inventory = inventory_evidence(listed);

  is_single_file = is_one_file(scanned);
  limitations = std::move(scanned.limitations);
  if (is_single_file) {
    entries = {{.path = leaf_name, .magic = scanned.magic, .sha256 = scanned.sha256, .size = scanned.size}};
  } else {
    entries = std::move(scanned.entries);
  }
}

bool Package::has_programs() const {
  return std::ranges::any_of(entries, [](const ScannedEntry& entry) { return entry.magic != Magic::none; });
}

}  // namespace rea::explain
