#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "workers/streams/bytes.h"

namespace rea {

// Runs `job` for each number in `order`, on this thread and on every core that is or becomes idle; jobs
// may do the same. If several throw, the lowest number's exception wins, whatever the timing.
void run_in_parallel(std::span<const std::size_t> order, const std::function<void(std::size_t)>& job);

// The same bytes, produced by another thread a few chunks ahead of their reader.
StreamPtr read_ahead(StreamPtr input);

}  // namespace rea
