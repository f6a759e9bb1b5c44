#include "workers/artifact/server.h"

#include <kj/debug.h>

#include <algorithm>
#include <chrono>
#include <future>

#include "ipc/artifact_wire.h"
#include "ipc/image_wire.h"
#include "ipc/search_wire.h"
#include "workers/artifact/fetcher.h"
#include "workers/artifact/identify.h"
#include "workers/artifact/names.h"
#include "workers/artifact/scanner.h"
#include "workers/artifact/search/search.h"
#include "workers/sandbox/serve.h"

namespace rea::artifact {
namespace {

// How many of `items` fit in one reply.
template <class Item, class SizeOf>
std::span<const Item> page_of(const std::vector<Item>& items, std::size_t first, SizeOf size_of) {
  constexpr std::size_t page_bytes = 1 << 20;
  const std::span<const Item> rest = std::span(items).subspan(std::min(first, items.size()));
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < rest.size() && bytes < page_bytes;)
    bytes += sizeof(Item) + size_of(rest[count++]);
  return rest.first(count);
}

template <class Item, class Results>
void write_page(std::span<const Item> page, Results results) {
  auto list = results.initEntries(static_cast<unsigned>(page.size()));
  for (unsigned index = 0; index < list.size(); ++index) to_wire(page[index], list[index]);
}

// The job runs on a thread of its own, so that the session can watch its progress.
class ArtifactServer final : public wire::Artifact::Server {
 public:
  explicit ArtifactServer(Inputs inputs) : batch_(inputs.batch), gate_(std::move(inputs.gate)) {
    if (batch_) kept_ = std::make_unique<KeptFiles>(*batch_);
    if (inputs.file) {
      file_status_ = status_of(*inputs.file);
      root_.file = {.fd = *inputs.file, .size = static_cast<std::uint64_t>(file_status_.st_size)};
    }
    if (inputs.folder) root_.folder = &folder_.emplace(*inputs.folder, gate_, inputs.opening);
    if (inputs.seven_zip) root_.seven_zip = &seven_zip_.emplace(std::move(inputs.seven_zip));
  }

 protected:
  kj::Promise<void> identify(IdentifyContext context) override {
    return answer(context, [&](auto params, auto) {
      start(params.getName(), [this] { identity_ = artifact::identify(root_, activity_); });
    });
  }

  kj::Promise<void> scan(ScanContext context) override {
    return answer(context, [&](auto params, auto) {
      const Reach reach = params.getLooseFilesOnly() ? Reach::loose_files : Reach::everything;
      start(params.getName(), [this, reach, options = from_wire(params.getOptions())] {
        scan_ = artifact::scan(root_, options, reach, activity_, kept_.get());
      });
    });
  }

  kj::Promise<void> fetch(FetchContext context) override {
    return answer(context, [&](auto params, auto) {
      std::vector<WantedEntry> wanted;
      for (const auto entry : params.getWanted()) wanted.push_back(from_wire(entry));
      const Destination destination{.batch = batch_, .gate = gate_, .max_bytes = params.getMaxBytes()};
      start(params.getName(),
            [this, destination, wanted = std::move(wanted), options = from_wire(params.getOptions())] {
              fetched_ = artifact::fetch(root_, options, wanted, destination, activity_, kept_.get());
            });
    });
  }

  kj::Promise<void> search(SearchContext context) override {
    return answer(context, [&](auto params, auto) {
      start(params.getName(),
            [this, options = from_wire(params.getOptions()), query = from_wire(params.getQuery())] {
              found_ = artifact::search(root_, options, query, activity_, scan_);
            });
    });
  }

  kj::Promise<void> poll(PollContext context) override {
    return answer(context, [&](auto, auto results) {
      const bool is_done = job_.wait_for(std::chrono::milliseconds(100)) == std::future_status::ready;
      results.setDone(is_done);
      results.setBytes(activity_.bytes);
      results.setEntries(activity_.entries);
      if (!is_done) return;
      // First, since a change is also the likely cause of any damage that the job saw.
      if (root_.file && !is_unchanged(root_.file->fd, file_status_)) throw unreadable(root_.name, Changed());
      job_.get();
    });
  }

  kj::Promise<void> identity(IdentityContext context) override {
    auto results = context.getResults();
    results.setFormat(identity_.format);
    results.setKind(identity_.kind);
    results.setArchitecture(identity_.architecture);
    results.setUniversal(identity_.is_universal);
    results.setExecutable(identity_.executable);
    if (identity_.sha256) results.setSha256(as_data(*identity_.sha256));
    return kj::READY_NOW;
  }

  kj::Promise<void> root(RootContext context) override {
    auto results = context.getResults();
    results.setFormat(scan_.format);
    results.setMagic(static_cast<std::uint8_t>(scan_.magic));
    if (scan_.sha256) results.setSha256(as_data(*scan_.sha256));
    results.setSize(scan_.size);
    results.setAccounted(scan_.accounted);
    if (scan_.image) to_wire(*scan_.image, results.initImage());
    results.setEntryCount(static_cast<std::uint32_t>(scan_.entries.size()));
    auto limitations = results.initLimitations(static_cast<unsigned>(scan_.limitations.size()));
    for (unsigned index = 0; index < limitations.size(); ++index)
      limitations.set(index, scan_.limitations[index]);
    return kj::READY_NOW;
  }

  kj::Promise<void> entries(EntriesContext context) override {
    const auto text_size = [](const ScannedEntry& entry) {
      std::size_t size = entry.path.size() + (entry.link_target ? entry.link_target->size() : 0) +
                         entry.limitation.size() + entry.ambiguity.size() + entry.capabilities.size() +
                         entry.owner.size() + entry.group.size();
      for (const std::string& attribute : entry.attributes) size += attribute.size();
      return size;
    };
    write_page(page_of(scan_.entries, context.getParams().getFirst(), text_size), context.getResults());
    return kj::READY_NOW;
  }

  kj::Promise<void> fetched(FetchedContext context) override {
    const auto text_size = [](const FetchedEntry& entry) { return entry.unavailable.size(); };
    write_page(page_of(fetched_, context.getParams().getFirst(), text_size), context.getResults());
    return kj::READY_NOW;
  }

  kj::Promise<void> found(FoundContext context) override {
    to_wire(found_, context.getResults().initFound());
    return kj::READY_NOW;
  }

 private:
  void start(capnp::Data::Reader name, std::function<void()> job) {
    KJ_REQUIRE(!job_.valid() || job_.wait_for(std::chrono::seconds(0)) == std::future_status::ready,
               "a worker does one job at a time");
    root_.name = view(name);
    job_ = std::async(std::launch::async, std::move(job));
  }

  std::optional<int> batch_;
  Gate gate_;
  std::optional<Gate> seven_zip_;
  std::optional<FolderAccess> folder_;
  struct stat file_status_{};
  Root root_;
  Activity activity_;
  Identity identity_;
  Scan scan_;
  std::unique_ptr<KeptFiles> kept_;
  std::vector<FetchedEntry> fetched_;
  SearchResult found_;
  std::shared_future<void> job_;
};

}  // namespace

capnp::Capability::Client make_artifact_server(Inputs inputs) {
  return kj::heap<ArtifactServer>(std::move(inputs));
}

}  // namespace rea::artifact
