#pragma once

#include <chrono>
#include <span>

#include "workers/capture/tracee.h"

namespace rea::capture {

// Limits a wait for other processes. It leaves out the time that they wait for a processor, so a busy host
// brings the end no nearer, and one that spins, blocks or is stopped still meets it.
class WorkTimer {
 public:
  static constexpr std::chrono::milliseconds tick{100};

  explicit WorkTimer(std::chrono::milliseconds limit) : left_(limit) {}

  [[nodiscard]] bool has_run_out() const { return left_.count() <= 0; }

  // Call it when a tick has gone by in waiting for `threads`.
  void count_tick(std::span<const Tracee> threads);

  // Waits at most one tick for `descriptor`, which one of `threads` is to make readable.
  bool wait_for(int descriptor, std::span<const Tracee> threads);

 private:
  std::chrono::milliseconds left_;
  std::chrono::milliseconds spent_{};
};

}  // namespace rea::capture
