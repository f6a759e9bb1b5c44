#include "broker/launch/owned_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/close_range.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <utility>

// With std::filesystem there is no Boost library to link. Boost.Process 1.81 then uses these two
// headers without including them, so they must come first.
#define BOOST_PROCESS_USE_STD_FS
// clang-format off
#include <boost/optional.hpp>
#include <boost/type_traits.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/process/v2/process.hpp>
#include <boost/process/v2/posix/vfork_launcher.hpp>
// clang-format on

#include "ipc/error.h"
#include "ipc/launch.h"
#include "ipc/shared/text.h"

namespace rea::broker {
namespace {

namespace process = boost::process::v2;

// Prepares the child between vfork and exec: it shares our memory, so it only makes system calls.
// It replaces Boost's own initializers, which leak descriptors or crash in 1.81.
struct ChildSetup {
  template <class Launcher>
  process::error_code on_exec_setup(Launcher& /*launcher*/, const process::filesystem::path& program,
                                    const char* const*& command_line) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && detach_from_terminal() &&
        place_descriptors()) {
      restore_signals();
      // Boost would go on to close descriptors by rules of its own, and leave a zombie if exec failed.
      execve(program.c_str(), const_cast<char* const*>(command_line),
             const_cast<char* const*>(environment.data()));
    }
    _exit(exit_not_started);
  }

  // Ctrl-C must reach only the broker, which then cancels in order.
  static bool detach_from_terminal() { return setsid() >= 0; }

  // First above every number in use, so that placing one cannot overwrite another.
  bool place_descriptors() {
    const int count = static_cast<int>(descriptors.size());
    for (int& descriptor : descriptors) descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, count);
    for (int number = 0; number < count; ++number) {
      if (dup2(descriptors[static_cast<std::size_t>(number)], number) < 0) return false;
    }
    return syscall(SYS_close_range, count, ~0U, CLOSE_RANGE_CLOEXEC) == 0;
  }

  // We block some signals and ignore others, and both survive exec.
  static void restore_signals() {
    for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
  }

  pid_t parent;
  std::vector<int> descriptors;  // by their numbers in the child
  std::vector<const char*> environment;
};

Failure cannot_start(const std::string& program, std::string_view cause) {
  return Failure(ErrorCode::provider_unavailable,
                 fmt::format("Could not start {}: {}.", quote(program), cause),
                 "Check that REA is installed whole, with its workers in libexec/rea, and that this host "
                 "can start another process (ulimit -u, -v).")
      .with("failure_code", "worker_not_started");
}

// Sanitizer reports are the only thing that a worker has to say outside RPC.
int error_stream(const Fd& null_device) {
#ifdef REA_SANITIZED
  static_cast<void>(null_device);
  return STDERR_FILENO;
#else
  return null_device.get();
#endif
}

// The state follows the thread's name, which is in brackets and may hold more of them.
bool is_runnable(const std::filesystem::path& thread) {
  const Fd file(open((thread / "stat").c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 64> start{};
  if (read(file.get(), start.data(), start.size()) <= 0) return false;
  const std::string_view text(start.data(), start.size());
  return text.substr(text.rfind(')') + 1).starts_with(" R");
}

void add_use_of(pid_t process, ProcessorUse& use) {
  clockid_t clock{};
  timespec spent{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &spent) != 0) return;
  use.spent += std::chrono::seconds(spent.tv_sec) + std::chrono::nanoseconds(spent.tv_nsec);
  std::error_code unread;
  for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", process), unread), end;
       thread != end; thread.increment(unread)) {
    if (is_runnable(thread->path())) ++use.runnable_threads;
  }
}

}  // namespace

OwnedProcess OwnedProcess::spawn(const Program& program) {
  if (access(program.path.c_str(), X_OK) != 0) throw cannot_start(program.path, errno_text(errno));
  const Fd null_device(checked(open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null"));
  ChildSetup setup{getpid(), {null_device.get(), null_device.get(), error_stream(null_device)}};
  if (program.shares_standard_streams) setup.descriptors = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  static_assert(rpc_descriptor == 3);
  setup.descriptors.insert(setup.descriptors.end(), program.descriptors.begin(), program.descriptors.end());
  for (const std::string& variable : program.environment) setup.environment.push_back(variable.c_str());
  setup.environment.push_back(nullptr);

  // Boost only launches; this context never runs. Given the context itself, 1.81 throws in place of `error`.
  boost::asio::io_context context;
  process::error_code error;
  auto child =
      process::posix::vfork_launcher()(context.get_executor(), error, program.path, program.arguments, setup);
  if (error) throw cannot_start(program.path, error.message());

  // The child is not yet reaped, so its pid still names it. If this fails, `child` ends it.
  const int pid = child.id();
  Fd pidfd(static_cast<int>(checked(syscall(SYS_pidfd_open, pid, 0), "take hold of a worker")));
  child.detach();
  return {pid, std::move(pidfd)};
}

OwnedProcess::~OwnedProcess() {
  if (!pidfd_) return;
  kill();
  siginfo_t ended{};
  while (waitid(P_PIDFD, static_cast<id_t>(pidfd_.get()), &ended, WEXITED) != 0 && errno == EINTR) continue;
}

void OwnedProcess::signal(int number) const {
  syscall(SYS_pidfd_send_signal, pidfd_.get(), number, nullptr, 0);
}

void OwnedProcess::kill() {
  killed_ = true;
  signal(SIGKILL);
}

std::optional<ExitStatus> OwnedProcess::status() const {
  siginfo_t ended{};
  waitid(P_PIDFD, static_cast<id_t>(pidfd_.get()), &ended, WEXITED | WNOHANG | WNOWAIT);
  if (ended.si_pid == 0) return std::nullopt;
  return ExitStatus{.by_signal = ended.si_code != CLD_EXITED, .number = ended.si_status};
}

// The child is not yet reaped, so its pid still names it, and the session that it leads.
ProcessorUse OwnedProcess::processor_use() const {
  ProcessorUse use;
  add_use_of(pid_, use);
  // Not every kernel lists a process's children.
  std::error_code unread;
  for (std::filesystem::directory_iterator entry("/proc", unread), end; entry != end;
       entry.increment(unread)) {
    const std::string name = entry->path().filename();
    pid_t process = 0;
    std::from_chars(name.data(), name.data() + name.size(), process);
    if (process > 0 && process != pid_ && getsid(process) == pid_) add_use_of(process, use);
  }
  return use;
}

}  // namespace rea::broker
