#include "workers/session/packages/scan.h"

#include <fmt/core.h>

#include "ipc/image.h"
#include "workers/session/packages/artifact_worker.h"

namespace rea {

Scan scan_package(const Call& call, PackageRoot root, const ScanOptions& options,
                  const ProgressSink& progress) {
  const OpenPackage package = OpenPackage::of(root);
  return ArtifactWorker(call, package, options).scan(call, false, progress);
}

Digest fingerprint_package(const Call& call, PackageRoot root, const ScanOptions& options,
                           const ProgressSink& progress) {
  const OpenPackage package = OpenPackage::of(root);
  return fingerprint_of(ArtifactWorker(call, package, options).scan(call, true, progress));
}

Digest fingerprint_of(const Scan& scan) {
  Sha256 hasher;
  const auto add = [&](std::string_view text) { hasher.update(fmt::format("{}:{}", text.size(), text)); };
  add(scan.sha256 ? scan.sha256->hex() : "");
  for (const ScannedEntry& entry : scan.image ? scan.image->layout : scan.entries) {
    const bool is_loose = !entry.container && (!scan.sha256 || entry.unpacked);
    if (!is_loose) continue;
    add(entry.path);
    add(fmt::format("{} {:o} {} {}", name_of(entry.kind), entry.mode.value_or(0),
                    entry.sha256 ? entry.sha256->hex() : "", entry.capabilities));
    add(entry.link_target.value_or(""));
    if (!entry.owner.empty() || !entry.group.empty())
      add(fmt::format("/owner {}/{}", entry.owner, entry.group));
    for (const std::string& attribute : entry.attributes) add("/attribute " + attribute);
  }
  return hasher.finish();
}

}  // namespace rea
