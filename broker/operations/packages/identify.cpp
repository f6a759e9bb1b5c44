#include "broker/operations/packages/identify.h"

#include <sys/stat.h>

#include <array>
#include <map>
#include <mutex>

#include "broker/operations/packages/artifact_worker.h"

namespace rea {
namespace {

using Stamp = std::array<std::int64_t, 7>;

Stamp stamp_of(int file) {
  const struct stat status = status_of(file);
  return {static_cast<std::int64_t>(status.st_dev),
          static_cast<std::int64_t>(status.st_ino),
          status.st_size,
          status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec,
          status.st_ctim.tv_sec,
          status.st_ctim.tv_nsec};
}

class KnownIdentities {
 public:
  std::shared_ptr<const TargetIdentity> find(const std::string& path, const Stamp& stamp) {
    const std::lock_guard lock(mutex_);
    const auto found = by_path_.find(path);
    return found != by_path_.end() && found->second.first == stamp ? found->second.second : nullptr;
  }

  void remember(const Stamp& stamp, const std::shared_ptr<const TargetIdentity>& identity) {
    constexpr std::size_t capacity = 1024;
    const std::lock_guard lock(mutex_);
    if (by_path_.size() == capacity) by_path_.clear();
    by_path_[identity->path] = {stamp, identity};
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::pair<Stamp, std::shared_ptr<const TargetIdentity>>> by_path_;
};

}  // namespace

std::shared_ptr<const TargetIdentity> identify_target(const Call& call, const Permit& permit) {
  const OpenPackage package = OpenPackage::of(permit);
  const auto known = call.session().state<KnownIdentities>();
  // A folder's times say nothing of the program inside a bundle.
  const auto stamp = package.file ? std::optional(stamp_of(package.file.get())) : std::nullopt;
  if (auto identity = stamp ? known->find(permit.path(), *stamp) : nullptr) return identity;

  auto identity = std::make_shared<TargetIdentity>(ArtifactWorker(call, package).identify(call));
  identity->path = permit.path();
  if (stamp) known->remember(*stamp, identity);
  return identity;
}

}  // namespace rea
