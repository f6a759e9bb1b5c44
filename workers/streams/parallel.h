#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <mutex>
#include <vector>

#include "workers/streams/bytes.h"

namespace rea {

// Jobs for this thread and for every core that is or becomes idle; a job may have jobs of its own. Use it
// from one thread. Destroying it drops the jobs that have not begun, and waits for the rest.
class ParallelJobs {
 public:
  enum class Turn : std::uint8_t { in_order, early };

  ParallelJobs() = default;
  ParallelJobs(const ParallelJobs&) = delete;
  ParallelJobs& operator=(const ParallelJobs&) = delete;
  ~ParallelJobs();

  void add(std::function<void()> job, Turn turn = Turn::in_order);
  // Lets idle cores begin on what has been added. Until then nothing runs.
  void start();
  // Runs the rest. If several jobs throw, the exception of the first added wins, whatever the timing.
  void finish();

 private:
  struct Job {
    std::size_t number;
    std::function<void()> run;
  };

  std::size_t waiting();
  bool run_next();

  std::mutex mutex_;
  std::deque<Job> queue_;
  std::size_t added_ = 0;
  std::size_t first_failed_ = SIZE_MAX;
  std::exception_ptr failure_;
  std::vector<std::future<void>> helpers_;  // last, so that they end before the rest is destroyed
};

// The same bytes, produced by another thread a few chunks ahead of their reader.
StreamPtr read_ahead(StreamPtr input);
// Only where the packed bytes are enough to repay the thread and its buffers.
StreamPtr read_ahead_if_large(StreamPtr input, std::uint64_t packed_size);

}  // namespace rea
