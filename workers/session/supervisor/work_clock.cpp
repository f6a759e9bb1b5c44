#include "workers/session/supervisor/work_clock.h"

#include <algorithm>
#include <utility>

namespace rea {

bool WorkClock::wait(Duration limit, const std::function<bool(Duration)>& happens_within) {
  for (const Duration end = taken_ + limit; taken_ < end; count_tick()) {
    const auto start = std::chrono::steady_clock::now();
    if (happens_within(until_tick_)) {
      const auto waited = std::chrono::round<Duration>(std::chrono::steady_clock::now() - start);
      until_tick_ -= std::min(until_tick_, waited);
      return true;
    }
  }
  return false;
}

void WorkClock::count_tick() {
  const ProcessorUse use = process_.processor_use();
  const auto spent = std::chrono::round<Duration>(use.spent - std::exchange(spent_, use.spent));
  // Threads that now share a processor would each have had their own.
  taken_ += use.runnable_threads == 0 ? tick : std::clamp<Duration>(spent / use.runnable_threads, {}, tick);
  until_tick_ = tick;
}

}  // namespace rea
