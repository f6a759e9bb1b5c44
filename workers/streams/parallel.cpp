#include "workers/streams/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <limits>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace rea {
namespace {

// Beyond this, storage is the bottleneck and each thread's buffers only add up.
constexpr int max_threads = 16;

std::atomic<int>& idle_cores() {
  static std::atomic<int> count = [] {
    cpu_set_t allowed{};
    const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : max_threads;
    return std::min(cores, max_threads) - 1;
  }();
  return count;
}

bool claim_core() {
  int idle = idle_cores().load(std::memory_order_relaxed);
  return idle > 0 && idle_cores().compare_exchange_strong(idle, idle - 1);
}

class ParallelRun {
 public:
  ParallelRun(std::span<const std::size_t> order, const std::function<void(std::size_t)>& job)
      : order_(order), job_(job) {}

  void run() {
    do {
      while (taken_ + helpers_.size() + 1 < order_.size() && claim_core() && start_helper()) continue;
    } while (run_next());
    // While this thread only waits, a helper's nested jobs may have its core.
    ++idle_cores();
    helpers_.clear();
    --idle_cores();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  bool start_helper() {
    try {
      helpers_.emplace_back([this] {
        while (run_next()) continue;
        ++idle_cores();
      });
      return true;
    } catch (const std::system_error&) {
      // The host allows no more threads. The core stays claimed, so that nobody tries again.
      return false;
    }
  }

  bool run_next() {
    const std::size_t position = taken_++;
    if (position >= order_.size()) return false;
    const std::size_t number = order_[position];
    try {
      if (number < first_failed_) job_(number);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (number < first_failed_) {
        first_failed_ = number;
        failure_ = std::current_exception();
      }
    }
    return true;
  }

  std::span<const std::size_t> order_;
  const std::function<void(std::size_t)>& job_;
  std::atomic<std::size_t> taken_ = 0;
  std::atomic<std::size_t> first_failed_ = std::numeric_limits<std::size_t>::max();
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::vector<std::jthread> helpers_;
};

class ReadAhead final : public Stream {
 public:
  explicit ReadAhead(StreamPtr input)
      : input_(std::move(input)), producer_([this](const std::stop_token& stop) { produce(stop); }) {}

  std::string_view next() override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !ready_.empty() || has_ended_; });
    if (ready_.empty()) {
      if (failure_) std::rethrow_exception(failure_);
      return {};
    }
    current_ = std::move(ready_.front());
    ready_.pop_front();
    changed_.notify_all();
    return current_;
  }

 private:
  static constexpr std::size_t max_ready = 16;

  void produce(const std::stop_token& stop) {
    std::exception_ptr failure;
    try {
      for (std::string chunk; !(chunk = input_->next()).empty();) {
        std::unique_lock lock(mutex_);
        if (!changed_.wait(lock, stop, [&] { return ready_.size() < max_ready; })) return;
        ready_.push_back(std::move(chunk));
        changed_.notify_all();
      }
    } catch (...) {
      failure = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    failure_ = failure;
    has_ended_ = true;
    changed_.notify_all();
  }

  StreamPtr input_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::string> ready_;
  std::string current_;
  std::exception_ptr failure_;
  bool has_ended_ = false;
  std::jthread producer_;  // last, so that it stops before the rest is destroyed
};

}  // namespace

void run_in_parallel(std::span<const std::size_t> order, const std::function<void(std::size_t)>& job) {
  ParallelRun(order, job).run();
}

StreamPtr read_ahead(StreamPtr input) {
  return std::make_unique<ReadAhead>(std::move(input));
}

}  // namespace rea
