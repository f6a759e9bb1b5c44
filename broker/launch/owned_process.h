#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "ipc/launch.h"
#include "ipc/processor_use.h"
#include "ipc/shared/fd.h"

namespace rea::broker {

// The status of a child that did not get as far as its program, as a shell and the loader give it.
inline constexpr int exit_not_started = 127;

struct Program {
  std::string path;
  std::vector<std::string> arguments;
  std::vector<int> descriptors;  // borrowed; numbered from 3 in the child
  std::vector<std::string> environment;
  bool shares_standard_streams = false;  // otherwise they are /dev/null
};

// A child that we started, held by a pidfd. Only spawn() makes one and nothing else in the broker
// sends a signal, so a recycled pid can never be hit. Destroying it kills and reaps the child.
class OwnedProcess {
 public:
  // The kernel kills the child when the calling thread ends.
  static OwnedProcess spawn(const Program& program);

  OwnedProcess(OwnedProcess&& other) noexcept : pid_(other.pid_), pidfd_(std::move(other.pidfd_)) {}
  OwnedProcess& operator=(OwnedProcess&&) = delete;
  ~OwnedProcess();

  [[nodiscard]] int pid() const { return pid_; }  // for display only
  // Becomes readable when the child has ended.
  [[nodiscard]] int pidfd() const { return pidfd_.get(); }
  [[nodiscard]] Fd duplicate_pidfd() const { return pidfd_.duplicate(); }

  void signal(int number) const;
  void kill();
  [[nodiscard]] bool was_killed() const { return killed_; }

  // How the child ended, or nothing while it runs. It stays unreaped.
  [[nodiscard]] std::optional<ExitStatus> status() const;
  // With that of the helpers in its session, such as swift-demangle. Whatever cannot be read is zero.
  [[nodiscard]] ProcessorUse processor_use() const;

 private:
  OwnedProcess(int pid, Fd pidfd) : pid_(pid), pidfd_(std::move(pidfd)) {}

  int pid_;
  Fd pidfd_;
  std::atomic<bool> killed_ = false;
};

}  // namespace rea::broker
