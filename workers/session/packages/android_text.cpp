#include "workers/session/packages/android_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/content.capnp.h"
#include "ipc/shared/text.h"
#include "ipc/wire.h"
#include "workers/session/catalog/session.h"
#include "workers/session/supervisor/worker.h"

namespace rea {
namespace {

// It lies at the top of the APK, beside the manifest and res/.
std::string table_for(const std::string& path) {
  const std::size_t resources = ('/' + path).rfind("/res/");
  return path.substr(0, resources != path.npos ? resources : path.rfind('/') + 1) + "resources.arsc";
}

}  // namespace

bool may_be_android_resource(std::string_view name, std::optional<std::string_view> head) {
  return (name.ends_with(".xml") || name.ends_with(".arsc")) &&
         (!head || head->size() < 2 || (*head)[1] == '\0');
}

std::optional<AndroidText> read_android_text(const Call& call, const ScanOptions& options,
                                             const WantedEntry& wanted, const Digest& expected) {
  constexpr std::uint64_t most_bytes = 128 << 20;
  constexpr std::size_t longest_reason = 256;
  std::vector<WantedEntry> files{{.path = wanted.path}};
  if (wanted.path.ends_with(".xml")) files.push_back({.path = table_for(wanted.path)});
  const FetchedBatch batch = fetch_entries(call, call.target(), options, files, most_bytes);
  if (!batch.entries.front().unavailable.empty()) return std::nullopt;
  if (batch.entries.front().sha256 != expected) {
    throw artifact_failure(ArtifactFault::integrity,
                           fmt::format("{} changed while it was being read.", quote(wanted.path)),
                           "Try again once nothing is writing to it.");
  }

  const std::unique_ptr<Worker> worker =
      call.session().supervisor().launch({.kind = "content"}, call.cancellation());
  const std::uint32_t slot = worker->lend(batch.file.get(), call.cancellation());
  const auto reply = worker->call<wire::Content>(call.cancellation(), [&](wire::Content::Client& content) {
    auto request = content.decodeAndroidRequest();
    for (std::size_t index = 0; index < files.size(); ++index) {
      auto source = index == 0 ? request.initFile() : request.initTable();
      source.setSlot(slot);
      source.setOffset(batch.entries[index].position);
      source.setLength(batch.entries[index].length);
    }
    request.setOffset(wanted.offset);
    request.setLength(wanted.length.value());
    return request;
  });
  if (!reply->getIsDecoded()) return std::nullopt;
  const std::uint64_t size = reply->getSize();
  if (size > 64 * most_bytes ||
      reply->getText().size() != std::min(*wanted.length, size - std::min(size, wanted.offset)))
    worker->reject("other text than was asked for");
  return AndroidText{std::string(view(reply->getText())), size,
                     printable(view(reply->getDamage()).substr(0, longest_reason))};
}

}  // namespace rea
