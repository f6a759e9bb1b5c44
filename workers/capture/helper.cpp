#include "workers/capture/helper.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

#include "ipc/error.h"
#include "workers/capture/work_timer.h"

namespace rea::capture {

Helper::Helper(const std::function<void(int channel)>& body, unsigned long namespaces) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket for a helper");
  channel_ = Fd(ends[0]);
  const Fd theirs(ends[1]);

  // Like fork, which is safe to bypass while there is one thread. Docker's filter refuses clone3.
  int pidfd = -1;
  const long pid = checked(syscall(SYS_clone, namespaces | CLONE_PIDFD, nullptr, &pidfd, nullptr, nullptr),
                           namespaces == 0 ? "start a helper" : "create namespaces");
  if (pid == 0) {
    channel_ = {};
    try {
      body(theirs.get());
    } catch (...) {
      _exit(1);
    }
    _exit(0);
  }
  pid_ = static_cast<pid_t>(pid);
  pidfd_ = Fd(pidfd);
}

std::optional<std::string> Helper::finish(std::chrono::milliseconds patience, std::size_t max_bytes) {
  shutdown(channel_.get(), SHUT_WR);

  const std::array threads{Tracee(pid_)};
  std::string written;
  std::array<char, 65536> buffer;
  ssize_t count = 1;
  for (WorkTimer timer(patience); count > 0 && written.size() <= max_bytes && !timer.has_run_out();) {
    if (!timer.wait_for(channel_.get(), threads)) continue;
    count = read(channel_.get(), buffer.data(), buffer.size());
    if (count > 0) written.append(buffer.data(), static_cast<std::size_t>(count));
  }

  // A helper that has closed its socket by ending already has its status, which this cannot change.
  syscall(SYS_pidfd_send_signal, pidfd_.get(), SIGKILL, nullptr, 0);
  for (WorkTimer timer(patience); !timer.wait_for(pidfd_.get(), threads);) {
    if (timer.has_run_out()) return std::nullopt;
  }
  const siginfo_t end = reap();
  if (count != 0 || end.si_code != CLD_EXITED || end.si_status != 0) return std::nullopt;
  return written;
}

siginfo_t Helper::reap() {
  siginfo_t end{};
  while (waitid(P_PIDFD, static_cast<id_t>(pidfd_.get()), &end, WEXITED | __WALL) != 0 && errno == EINTR) {
  }
  return end;
}

void keep_only(std::initializer_list<int> descriptors) {
  std::vector<int> kept(descriptors);
  std::sort(kept.begin(), kept.end());
  int next = STDERR_FILENO + 1;
  for (const int descriptor : kept) {
    if (descriptor > next) checked(syscall(SYS_close_range, next, descriptor - 1, 0), "close descriptors");
    next = descriptor + 1;
  }
  checked(syscall(SYS_close_range, next, ~0U, 0), "close descriptors");
}

}  // namespace rea::capture
