#include "workers/capture/target.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/close_range.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "ipc/shared/fd.h"
#include "ipc/shared/text.h"
#include "workers/capture/confinement.h"
#include "workers/capture/paths.h"
#include "workers/capture/tracer.h"

namespace rea::capture {
namespace {

constexpr int exit_not_started = 127;
constexpr rlim_t max_file_bytes = rlim_t{16} << 30;

struct StartFailure {
  std::array<char, 1024> setup{};  // a message
  int execution = 0;               // an errno
};

// As written, since a program may find its files by the link that it was started through. That link
// need not be in the program's view.
std::string path_to_execute(wire::CapturePlan::Path::Reader executable) {
  struct stat status{};
  const bool leads_there = stat(executable.getWritten().cStr(), &status) == 0 &&
                           is_same_file(status, status_of(executable_descriptor));
  return leads_there ? executable.getWritten() : executable.getCanonical();
}

// The same state in every run, whatever the broker and the worker have set for themselves.
void reset_process_state(Plan plan) {
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  umask(S_IWGRP | S_IWOTH);

  set_limit(RLIMIT_CORE, 0, 0);
  set_limit(RLIMIT_NOFILE, 1024, 4096);
  set_limit(RLIMIT_FSIZE, max_file_bytes, max_file_bytes);
  const rlim_t memory = plan.getLimits().getMemoryBytes();
  set_limit(RLIMIT_DATA, memory, memory);
}

void take_terminal(const Pty& pty) {
  checked(setsid(), "start the program's session");
  checked(ioctl(pty.slave.get(), TIOCSCTTY, 0), "give the program its terminal");
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    checked(dup2(pty.slave.get(), standard), "give the program its terminal");
  }
  checked(syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC),
          "withhold the worker's descriptors");
}

// By path: the descriptor belongs to the host's mounts, and `..` would lead out from it.
void enter_working_directory(Plan plan, const std::string& path) {
  struct stat entered{};
  checked(chdir(path.c_str()), fmt::format("enter the working directory {}", quote(path)));
  checked(stat(".", &entered), "examine the working directory");
  if (plan.hasWorkingDirectory() && !is_same_file(entered, status_of(working_directory_descriptor))) {
    throw capture_failure(fmt::format("{} was replaced after it was authorized.", quote(path)), {});
  }
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string execution_failure(const std::string& path, int error) {
  const std::string_view hint =
      error == ENOENT    ? " Its interpreter or loader is missing, or outside what it may read."
      : error == EACCES  ? " It, or its interpreter, may not be executed."
      : error == ENOEXEC ? " It is neither a program for this machine nor a script with a #! line."
                         : "";
  return fmt::format("Could not execute {}: {}.{}", quote(path), errno_text(error), hint);
}

}  // namespace

Pty Pty::open(std::uint16_t columns, std::uint16_t rows) {
  Pty pty;
  pty.master =
      Fd(checked(::open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC), "open a terminal"));
  checked(unlockpt(pty.master.get()), "unlock the terminal");
  pty.slave =
      Fd(checked(ioctl(pty.master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "open a terminal"));

  termios modes{};
  checked(tcgetattr(pty.slave.get(), &modes), "read the terminal's modes");
  modes.c_iflag |= IUTF8;
  checked(tcsetattr(pty.slave.get(), TCSANOW, &modes), "set the terminal's modes");
  if (!pty.resize(columns, rows)) throw_errno("set the terminal's size");
  return pty;
}

bool Pty::resize(std::uint16_t columns, std::uint16_t rows) const {
  const winsize size{.ws_row = rows, .ws_col = columns};
  return ioctl(master.get(), TIOCSWINSZ, &size) == 0;
}

Target::Target(Plan plan, const Pty& pty, const std::string& working_directory,
               std::vector<std::string> environment, const PathGrants& grants, Tcp tcp,
               const CallRules& rules)
    : path_(path_to_execute(plan.getExecutable())) {
  std::vector<std::string> arguments{plan.getExecutable().getWritten()};
  for (const auto argument : plan.getArguments()) arguments.emplace_back(argument);
  const std::vector<char*> argument_pointers = pointers_to(arguments);
  const std::vector<char*> environment_pointers = pointers_to(environment);

  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket for the program");
  channel_ = Fd(ends[0]);
  const Fd theirs(ends[1]);

  pid_ = checked(fork(), "start the program");
  if (pid_ != 0) {
    seize(pid_);
    pidfd_ = Fd(static_cast<int>(checked(syscall(SYS_pidfd_open, pid_, 0), "hold the program's process")));
    return;
  }

  channel_ = {};
  StartFailure failure;
  try {
    take_terminal(pty);
    enter_working_directory(plan, working_directory);
    // A domain of its own, inside the tracer's, which puts the tracer out of its reach.
    restrict_paths(grants.rules(), tcp);
    rules.install();
    // Last, since the memory limit may be less than this copy of the worker already uses.
    reset_process_state(plan);
  } catch (...) {
    current_error().message.copy(failure.setup.data(), failure.setup.size() - 1);
  }
  // If the tracer is gone, this reads nothing and the program never runs.
  if (char go = 0; read(theirs.get(), &go, 1) == 1 && failure.setup.front() == '\0') {
    execve(path_.c_str(), argument_pointers.data(), environment_pointers.data());
    failure.execution = errno;
  }
  [[maybe_unused]] const ssize_t written = write(theirs.get(), &failure, sizeof failure);
  _exit(exit_not_started);
}

void Target::release() {
  // Fails if the target has been killed, which its end then shows.
  [[maybe_unused]] const ssize_t written = write(channel_.get(), "\n", 1);
}

void Target::throw_start_failure() const {
  std::string reason = "The program was killed before it could start.";
  if (StartFailure failure; read(channel_.get(), &failure, sizeof failure) == sizeof failure) {
    reason = failure.execution != 0 ? execution_failure(path_, failure.execution) : failure.setup.data();
  }
  throw capture_failure(
      std::move(reason),
      "Check the executable's mode, that its interpreter is in a system folder or an executable "
      "root, and that limits.memory_bytes lets it load.");
}

}  // namespace rea::capture
