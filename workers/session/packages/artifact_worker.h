#pragma once

// The session's side of the artifact worker. Operations use scan.h, identify.h and fetch.h instead.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ipc/artifact.h"
#include "workers/session/catalog/session.h"
#include "workers/session/packages/scan.h"

namespace rea {

class Worker;
struct SearchQuery;
struct SearchResult;

// A root, opened through its permit.
struct OpenPackage {
  static OpenPackage of(PackageRoot root);

  std::string name;
  Fd file;    // empty for a folder
  Fd folder;  // that folder, or the file's `.unpacked` companion if it has one
};

// Where fetched bytes go: into one file, or into a new file for each wanted entry.
struct FetchOutput {
  std::optional<int> batch;
  std::uint32_t folder = 0;  // the handle of an OutputFolder
};

// One worker for one package. Every reply is checked before it is returned.
class ArtifactWorker {
 public:
  // `package` must outlive it.
  ArtifactWorker(const Call& call, const OpenPackage& package, ScanOptions options = {},
                 const FetchOutput& output = {});
  ArtifactWorker(const ArtifactWorker&) = delete;
  ArtifactWorker& operator=(const ArtifactWorker&) = delete;
  ~ArtifactWorker();

  // All but `path`.
  TargetIdentity identify(const Call& call);
  Scan scan(const Call& call, bool loose_files_only, const ProgressSink& progress);
  std::vector<FetchedEntry> fetch(const Call& call, const std::vector<WantedEntry>& wanted,
                                  std::uint64_t max_bytes);
  SearchResult search(const Call& call, const SearchQuery& query);
  // What the latest scan or search listed.
  Scan last_scan(const Call& call);
  void dismiss();

 private:
  template <class Prepare>
  auto ask(const Call& call, Prepare prepare);
  void wait(const Call& call, const ProgressSink& progress);
  void read_entries(const Call& call, Scan& scan, std::size_t count);

  const OpenPackage& package_;
  ScanOptions options_;
  std::unique_ptr<Worker> worker_;
};

}  // namespace rea
