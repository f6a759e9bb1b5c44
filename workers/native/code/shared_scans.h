#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "workers/native/code/skeleton.h"

namespace rea::native {

// After a version bump or a small patch, two builds often have one layout and differ in a few bytes.
// Whichever comes to a function first then scans it for both, provided that the other's scan would read the
// very same bytes. So no result depends on who was first. Safe on any thread.
class SharedScans {
 public:
  // Null unless the builds have one layout. Both must outlive it.
  static std::shared_ptr<SharedScans> between(const Image& first, const Image& second);

  SharedScans(const Image& first, const Image& second) : first_(first), second_(second) {}

  // The other takes the smallest first. They meet in the middle, where scanning one twice costs little.
  [[nodiscard]] bool takes_largest_first(const Image& image) const { return &image == &first_; }

  // Whether a build that knows of just these dead ends may take part. The first to ask always may.
  bool admits(const std::vector<Address>& dead_ends);

  // For scans that know of those dead ends, and of no objects yet.
  void offer(const Extent& extent, std::shared_ptr<const Skeleton> skeleton);
  std::shared_ptr<const Skeleton> find(const Extent& extent) const;

 private:
  [[nodiscard]] bool are_equal(Address start, std::uint64_t size) const;

  const Image& first_;
  const Image& second_;
  mutable std::mutex mutex_;
  std::optional<std::vector<Address>> dead_ends_;
  std::map<Extent, std::shared_ptr<const Skeleton>> skeletons_;
};

}  // namespace rea::native
