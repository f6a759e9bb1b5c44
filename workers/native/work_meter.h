#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>

namespace rea::native {

// The session ends an analysis whose progress stands still. Some steps have nothing to count, and on a busy
// host they take any time at all. So processor time counts as progress too, for a limited stretch.
class WorkMeter {
 public:
  using Duration = std::chrono::milliseconds;
  static constexpr Duration unit{10};
  static constexpr Duration longest_uncounted = std::chrono::minutes(2);

  // `counted` and `spent` never fall, and neither does the result.
  std::uint64_t read(std::uint64_t counted, Duration spent) {
    if (counted > counted_) {
      earlier_units_ += units_;
      counted_ = counted;
      counted_at_ = spent;
      units_ = 0;
    }
    units_ = std::max<std::int64_t>(units_, std::min(spent - counted_at_, longest_uncounted) / unit);
    return counted_ + earlier_units_ + units_;
  }

  // By all threads but the caller, which only answers questions about them.
  static Duration spent_by_other_threads() {
    return time_of(CLOCK_PROCESS_CPUTIME_ID) - time_of(CLOCK_THREAD_CPUTIME_ID);
  }

 private:
  static Duration time_of(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return std::chrono::duration_cast<Duration>(std::chrono::seconds(time.tv_sec) +
                                                std::chrono::nanoseconds(time.tv_nsec));
  }

  std::uint64_t counted_ = 0;
  Duration counted_at_{};
  std::int64_t earlier_units_ = 0;
  std::int64_t units_ = 0;  // since the count last grew
};

}  // namespace rea::native
