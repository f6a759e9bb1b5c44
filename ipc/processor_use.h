#pragma once

#include <chrono>

namespace rea {

// Of one process, as the kernel reports it.
struct ProcessorUse {
  std::chrono::nanoseconds spent{};  // by all its threads, since it started
  unsigned runnable_threads = 0;     // on a processor or waiting for one; not blocked or stopped
};

}  // namespace rea
