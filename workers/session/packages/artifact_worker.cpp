#include "workers/session/packages/artifact_worker.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <chrono>
#include <future>

#include "ipc/artifact_wire.h"
#include "ipc/image_wire.h"
#include "ipc/search_wire.h"
#include "ipc/shared/text.h"
#include "workers/session/packages/reply_rules.h"
#include "workers/session/supervisor/worker.h"

namespace rea {
namespace {

// A job may take hours, but not without reading anything.
constexpr std::chrono::milliseconds longest_stall = std::chrono::minutes(2);

std::vector<std::string> loader_arguments(const TargetIdentity& identity, bool is_universal) {
  if (identity.kind != "executable" || !identity.architecture) return {};
  const std::string& architecture = *identity.architecture;
  const char* cpu = architecture == "x86"      ? "--intel-32"
                    : architecture == "x86_64" ? "--intel-64"
                    : architecture == "arm"    ? "--armv7"
                                               : "--aarch64";
  if (is_universal) return {"-l", "FAT", cpu, "-l", "Mach-O"};
  return {"-l", identity.format == "elf" ? "ELF" : identity.format == "pe" ? "WinPE" : "Mach-O", cpu};
}

Failure stalled(const Call& call, std::string_view name) {
  return Failure(ErrorCode::provider_timeout,
                 fmt::format("The worker that reads {} made no progress for two minutes and was ended.",
                             quote(name)),
                 "Check that the storage holding it responds. If it does, the file may be made to hang its "
                 "readers.")
      .with("operation", call.name())
      .with("timeout_ms", static_cast<std::int64_t>(longest_stall.count()));
}

}  // namespace

OpenPackage OpenPackage::of(PackageRoot root) {
  OpenPackage package{.name = root.path().substr(root.path().rfind('/') + 1),
                      .file = root.permit.open(root.index)};
  if (S_ISDIR(status_of(package.file.get()).st_mode)) {
    package.folder = std::move(package.file);
  } else {
    package.folder = root.permit.open_companion(root.index);
  }
  return package;
}

ArtifactWorker::ArtifactWorker(const Call& call, const OpenPackage& package, ScanOptions options,
                               const FetchOutput& output)
    : package_(package), options_(options) {
  WorkerPlan plan{.kind = "artifact", .output_folder = output.folder};
  const auto hand_over = [&](const char* role, int descriptor) {
    plan.arguments.emplace_back(role);
    plan.descriptors.push_back(descriptor);
  };
  if (package.file) hand_over(options.reads_disk_images ? "image" : "file", package.file.get());
  if (package.folder) hand_over("folder", package.folder.get());
  if (output.batch) hand_over("batch", *output.batch);
  worker_ = call.session().supervisor().launch(plan, call.cancellation());
}

ArtifactWorker::~ArtifactWorker() = default;

void ArtifactWorker::dismiss() {
  worker_->dismiss();
}

template <class Prepare>
auto ArtifactWorker::ask(const Call& call, Prepare prepare) {
  return worker_->call<wire::Artifact>(call.cancellation(), prepare);
}

void ArtifactWorker::wait(const Call& call, const ProgressSink& progress) {
  std::pair<std::uint64_t, std::uint64_t> seen;
  auto advanced_at = worker_->time_taken();
  while (true) {
    const auto state = ask(call, [](auto& artifact) { return artifact.pollRequest(); });
    if (state->getDone()) return;
    const std::pair latest(state->getBytes(), state->getEntries());
    const auto now = worker_->time_taken();
    if (latest > std::exchange(seen, std::max(seen, latest))) advanced_at = now;
    if (now - advanced_at > longest_stall) throw stalled(call, package_.name);
    const Progress update{.done = static_cast<double>(seen.first),
                          .message = fmt::format("Reading {}: {} entries, {}", printable(package_.name),
                                                 seen.second, human_bytes(seen.first))};
    progress ? progress(update) : call.report(update);
  }
}

TargetIdentity ArtifactWorker::identify(const Call& call) {
  ask(call, [&](auto& artifact) {
    auto request = artifact.identifyRequest();
    request.setName(as_data(package_.name));
    return request;
  });
  wait(call, [](const Progress&) {});
  const auto reply = ask(call, [](auto& artifact) { return artifact.identityRequest(); });
  TargetIdentity identity{.executable = std::string(view(reply->getExecutable())),
                          .format = std::string(view(reply->getFormat())),
                          .kind = std::string(view(reply->getKind())),
                          .sha256 = Digest::from_bytes(view(reply->getSha256()))};
  if (reply->getArchitecture().size() > 0) identity.architecture = view(reply->getArchitecture());
  if (const auto fault = fault_in(identity, !package_.file)) worker_->reject(*fault);
  identity.loader_args = loader_arguments(identity, reply->getUniversal());
  return identity;
}

Scan ArtifactWorker::scan(const Call& call, bool loose_files_only, const ProgressSink& progress) {
  ask(call, [&](auto& artifact) {
    auto request = artifact.scanRequest();
    request.setName(as_data(package_.name));
    request.setLooseFilesOnly(loose_files_only);
    to_wire(options_, request.initOptions());
    return request;
  });
  wait(call, progress);
  return last_scan(call);
}

SearchResult ArtifactWorker::search(const Call& call, const SearchQuery& query) {
  ask(call, [&](auto& artifact) {
    auto request = artifact.searchRequest();
    request.setName(as_data(package_.name));
    to_wire(options_, request.initOptions());
    to_wire(query, request.initQuery());
    return request;
  });
  wait(call, {});
  SearchResult found =
      from_wire(ask(call, [](auto& artifact) { return artifact.foundRequest(); })->getFound());
  if (const auto fault = fault_in(found, query, options_.limits, !package_.file)) worker_->reject(*fault);
  return found;
}

Scan ArtifactWorker::last_scan(const Call& call) {
  const auto root = ask(call, [](auto& artifact) { return artifact.rootRequest(); });
  Scan scan{.format = std::string(view(root->getFormat())),
            .magic = static_cast<Magic>(root->getMagic()),
            .sha256 = Digest::from_bytes(view(root->getSha256())),
            .size = root->getSize(),
            .accounted = root->getAccounted()};
  for (const auto limitation : root->getLimitations()) scan.limitations.emplace_back(view(limitation));
  if (root->hasImage()) {
    std::optional<ImageFacts> image = from_wire(root->getImage());
    if (!image) worker_->reject("a malformed image");
    scan.image = std::make_shared<const ImageFacts>(std::move(*image));
  }
  if (root->getEntryCount() > options_.limits.max_entries) worker_->reject("more entries than the limit");
  read_entries(call, scan, root->getEntryCount());
  if (const auto fault = fault_in(scan, options_, !package_.file)) worker_->reject(*fault);
  return scan;
}

void ArtifactWorker::read_entries(const Call& call, Scan& scan, std::size_t count) {
  scan.entries.reserve(count);
  const auto page_from = [&](std::size_t first) {
    return ask(call, [&](auto& artifact) {
      auto request = artifact.entriesRequest();
      request.setFirst(static_cast<std::uint32_t>(first));
      return request;
    });
  };
  for (auto coming = std::async(std::launch::deferred, page_from, 0); scan.entries.size() < count;) {
    const auto page = coming.get();
    const auto entries = page->getEntries();
    const std::size_t end = scan.entries.size() + entries.size();
    if (entries.size() == 0 || end > count) worker_->reject("a page of the wrong size");
    // The worker writes the next page while this one is checked.
    if (end < count) coming = std::async(std::launch::async, page_from, end);
    for (const auto reported : entries) {
      auto entry = from_wire(reported);
      if (!entry) worker_->reject("a malformed entry");
      if (const auto fault = fault_in(*entry, options_.limits)) worker_->reject(*fault);
      scan.entries.push_back(std::move(*entry));
    }
  }
}

std::vector<FetchedEntry> ArtifactWorker::fetch(const Call& call, const std::vector<WantedEntry>& wanted,
                                                std::uint64_t max_bytes) {
  ask(call, [&](auto& artifact) {
    auto request = artifact.fetchRequest();
    request.setName(as_data(package_.name));
    request.setMaxBytes(max_bytes);
    to_wire(options_, request.initOptions());
    auto list = request.initWanted(static_cast<unsigned>(wanted.size()));
    for (unsigned index = 0; index < list.size(); ++index) to_wire(wanted[index], list[index]);
    return request;
  });
  wait(call, {});
  std::vector<FetchedEntry> fetched;
  while (fetched.size() < wanted.size()) {
    const auto page = ask(call, [&](auto& artifact) {
      auto request = artifact.fetchedRequest();
      request.setFirst(static_cast<std::uint32_t>(fetched.size()));
      return request;
    });
    const auto entries = page->getEntries();
    if (entries.size() == 0 || entries.size() > wanted.size() - fetched.size())
      worker_->reject("a page of the wrong size");
    for (const auto reported : entries) {
      auto entry = from_wire(reported);
      if (!entry) worker_->reject("a malformed entry");
      if (const auto fault = fault_in(*entry, wanted[fetched.size()], max_bytes)) worker_->reject(*fault);
      fetched.push_back(std::move(*entry));
    }
  }
  return fetched;
}

}  // namespace rea
