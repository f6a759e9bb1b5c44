#pragma once

#include <sys/wait.h>

#include <chrono>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "ipc/shared/fd.h"

namespace rea::capture {

// A forked part of this worker, held by a pidfd and joined to it by a socket. It sends no SIGCHLD,
// so the tracer's waits neither see it nor take it for a process of the program.
class Helper {
 public:
  // Runs `body` in the child, which then ends. `namespaces` are CLONE_NEW* flags. Throws.
  Helper(const std::function<void(int channel)>& body, unsigned long namespaces = 0);

  [[nodiscard]] int channel() const { return channel_.get(); }
  [[nodiscard]] int handle() const { return pidfd_.get(); }

  // Tells the helper to finish, and returns what it wrote if it then ends well within `patience`,
  // as a WorkTimer counts. Either way it is reaped.
  std::optional<std::string> finish(std::chrono::milliseconds patience, std::size_t max_bytes);

  siginfo_t reap();

 private:
  pid_t pid_ = 0;  // only to read its state
  Fd pidfd_;
  Fd channel_;
};

// For a helper, first of all: closes every descriptor above standard error but these.
void keep_only(std::initializer_list<int> descriptors);

}  // namespace rea::capture
