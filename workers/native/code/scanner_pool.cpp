#include "workers/native/code/scanner_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>

namespace rea::native {
namespace {

constexpr std::size_t largest_batch = 32;

std::size_t processor_count() {
  // Every thread's stack counts against the worker's memory limit.
  constexpr int most = 32;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return static_cast<std::size_t>(std::clamp(CPU_COUNT(&allowed), 1, most));
}

}  // namespace

ScannerPool::ScannerPool(const Image& image) : scanners_(processor_count()) {
  for (auto& scanner : scanners_) scanner = std::make_unique<Scanner>(image);
}

void ScannerPool::share(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work,
                        std::size_t least_for_a_thread) const {
  const std::size_t threads = cores_ == Cores::half ? (size() + 1) / 2 : size();
  // Many batches for each thread, since one function can be most of a small program.
  const std::size_t batch_size = std::clamp<std::size_t>(count / (16 * threads), 1, largest_batch);
  std::atomic<std::size_t> next = 0;
  std::vector<std::exception_ptr> failures(size());
  const auto run = [&](std::size_t thread) {
    try {
      for (std::size_t first = 0; (first = next.fetch_add(batch_size)) < count;) {
        for (std::size_t index = first; index < std::min(first + batch_size, count); ++index)
          work(index, thread);
      }
    } catch (...) {
      failures[thread] = std::current_exception();
      next = count;
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (std::size_t thread = 1; thread < std::min(threads, count / least_for_a_thread); ++thread)
      helpers.emplace_back(run, thread);
    run(0);
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace rea::native
