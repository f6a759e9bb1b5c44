#include "workers/streams/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <system_error>
#include <thread>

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

ParallelJobs::~ParallelJobs() {
  const std::lock_guard lock(mutex_);
  queue_.clear();
}

void ParallelJobs::add(std::function<void()> job, Turn turn) {
  const std::lock_guard lock(mutex_);
  queue_.insert(turn == Turn::early ? queue_.begin() : queue_.end(), {added_++, std::move(job)});
}

void ParallelJobs::start() {
  while (idle_cores() > 0) {
    // A helper that ran out of jobs has given its core back.
    std::erase_if(helpers_, [](const std::future<void>& helper) {
      return helper.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    if (waiting() <= helpers_.size() + 1 || !claim_core()) return;
    try {
      helpers_.push_back(std::async(std::launch::async, [this] {
        while (run_next()) continue;
        ++idle_cores();
      }));
    } catch (const std::system_error&) {
      return;  // The host allows no more threads. The core stays claimed, so that nobody tries again.
    }
  }
}

void ParallelJobs::finish() {
  do {
    start();
  } while (run_next());
  // While this thread only waits, a helper's nested jobs may have its core.
  ++idle_cores();
  helpers_.clear();
  --idle_cores();
  if (failure_) std::rethrow_exception(failure_);
}

std::size_t ParallelJobs::waiting() {
  const std::lock_guard lock(mutex_);
  return queue_.size();
}

bool ParallelJobs::run_next() {
  std::unique_lock lock(mutex_);
  if (queue_.empty()) return false;
  const Job job = std::move(queue_.front());
  queue_.pop_front();
  if (job.number > first_failed_) return true;
  lock.unlock();
  try {
    job.run();
  } catch (...) {
    lock.lock();
    if (job.number < first_failed_) {
      first_failed_ = job.number;
      failure_ = std::current_exception();
    }
  }
  return true;
}

StreamPtr read_ahead(StreamPtr input) {
  return std::make_unique<ReadAhead>(std::move(input));
}

StreamPtr read_ahead_if_large(StreamPtr input, std::uint64_t packed_size) {
  constexpr std::uint64_t worth_a_thread = 1 << 20;
  return packed_size < worth_a_thread || input->source() ? std::move(input) : read_ahead(std::move(input));
}

}  // namespace rea
