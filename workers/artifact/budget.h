#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include "ipc/artifact.h"
#include "workers/streams/bytes.h"

namespace rea::artifact {

// What a job has done so far, for another thread to report.
struct Activity {
  std::atomic<std::uint64_t> bytes = 0;
  std::atomic<std::uint64_t> entries = 0;
};

// The SHA-256 of a stream that no limit applies to.
Digest digest_of(Stream& bytes, Activity& activity);

// For readers that hold a whole index before they yield a member.
void check_entry_count(const ScanLimits& limits, std::uint64_t count, std::string_view latest);

// The limits of one job, shared by every level of nesting and every thread. Sizes are charged when they
// are declared, so a bomb is refused before any of it is unpacked.
class Budget {
 public:
  Budget(const ScanLimits& limits, Activity& activity) : limits_(limits), activity_(activity) {}

  void check_root(std::string_view name, std::uint64_t size) const;

  void admit(std::string_view path);

  // Raises an entry's charge from `charged` to `size`. It unpacks from at most `packed` bytes.
  void charge(std::string_view path, std::uint64_t charged, std::uint64_t size,
              std::optional<std::uint64_t> packed);

  void count_read(std::uint64_t bytes) { activity_.bytes.fetch_add(bytes, std::memory_order_relaxed); }

 private:
  const ScanLimits& limits_;
  Activity& activity_;
  std::atomic<std::uint64_t> entries_ = 0;
  std::atomic<std::uint64_t> bytes_ = 0;
};

}  // namespace rea::artifact
