#include "workers/capture/work_timer.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <utility>

namespace rea::capture {

bool WorkTimer::wait_for(int descriptor, std::span<const Tracee> threads) {
  pollfd readable{.fd = descriptor, .events = POLLIN};
  if (poll(&readable, 1, static_cast<int>(tick.count())) > 0) return true;
  count_tick(threads);
  return false;
}

void WorkTimer::count_tick(std::span<const Tracee> threads) {
  bool can_run = false;
  std::chrono::milliseconds spent{};
  for (const Tracee thread : threads) {
    // The fields follow the thread's name, which is in brackets and may hold more of them.
    const std::string stat = thread.proc_text("stat");
    std::istringstream fields(stat.substr(stat.rfind(')') + 1));
    char state = 0;
    fields >> state;
    constexpr int fields_before_times = 10;
    std::string skipped;
    for (int field = 0; field < fields_before_times; ++field) fields >> skipped;
    long in_user = 0;
    long in_kernel = 0;
    fields >> in_user >> in_kernel;
    can_run |= state == 'R';
    spent += std::chrono::milliseconds((in_user + in_kernel) * 1000 / sysconf(_SC_CLK_TCK));
  }
  const std::chrono::milliseconds worked = spent - std::exchange(spent_, spent);
  left_ -= can_run ? std::clamp(worked, {}, tick) : tick;
}

}  // namespace rea::capture
