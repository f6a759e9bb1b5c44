#include "workers/session/diff/package.h"

#include "ipc/shared/words.h"
#include "workers/session/diff/images/entries.h"
#include "workers/session/packages/graph/graph_builder.h"
#include "workers/session/packages/graph/inventory.h"
#include "workers/session/packages/graph_cache.h"

namespace rea::explain {
namespace {

bool is_one_file(const Scan& scan) {
  const std::string& format = scan.format;
  const bool is_compressed = is_one_of(format, {"gzip", "xz", "zstd", "bzip2", "lz4"});
  const bool is_unopened = scan.sha256 && scan.entries.empty() && !scan.limitations.empty();
  return format.empty() || format == "mach-o-universal" || is_compressed || is_unopened;
}

}  // namespace

void Package::scan(const Call& call, const std::string& leaf_name) {
  constexpr std::uint32_t nested_levels = 4;
  options.expand_depth = nested_levels;
  options.expands_compressed_files = false;
  options.tolerates_damaged_members = true;
  options.special_files_are_empty = true;
  options.describes_image = true;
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
    // A part that was not opened matters only if the file changed. Of a program, its analysis names it.
    if (scanned.format.empty() && scanned.magic == Magic::none)
      entries[0].limitation = join(limitations, " ");
    if (scanned.format.empty()) limitations.clear();
    return;
  }
  entries = std::move(scanned.entries);
  image = std::move(scanned.image);
  if (image) unseen = take_unseen(entries);
  restore_roots_of_tars(entries);
  if (scanned.sha256 && !scanned.accounted) {
    // Equal members prove nothing of the rest, so the archive itself is compared, as a nested one is.
    entries.push_back({.path = "[whole archive]",
                       .expanded = true,
                       .outside_members = true,
                       .sha256 = scanned.sha256,
                       .size = scanned.size});
  }
}

// What was not listed could be anything, even a setuid program.
std::vector<Finding> Package::gaps() const {
  if (limitations.empty()) return {};
  return {{.kind = Kind::not_examined,
           .path = ".",
           .reason = "Part of a package could not be listed.",
           .likeness = join(limitations),
           .facts = {{"Cause", limitations}},
           .could_be = Level::critical}};
}

}  // namespace rea::explain
