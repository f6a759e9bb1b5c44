#pragma once

#include <chrono>
#include <functional>

#include "workers/session/broker/launch.h"

namespace rea {

// The time that a worker takes while we wait for it, less what it spends waiting for a processor. So a busy
// host brings no deadline nearer, and a worker that spins, blocks or is stopped still meets it.
class WorkClock {
 public:
  using Duration = std::chrono::milliseconds;

  explicit WorkClock(const WorkerProcess& process) : process_(process) {}

  // In whole ticks.
  [[nodiscard]] Duration taken() const { return taken_; }

  // Calls `happens_within`, which waits at most as long as it is told, until it says yes or the worker has
  // taken `limit`. Returns whether it said yes.
  bool wait(Duration limit, const std::function<bool(Duration)>& happens_within);

 private:
  static constexpr Duration tick{250};

  void count_tick();

  const WorkerProcess& process_;
  Duration taken_{};
  Duration until_tick_ = tick;  // outlasts a wait, since a long job is followed by many short ones
  std::chrono::nanoseconds spent_{};
};

}  // namespace rea
