#include "workers/probe/trials.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "ipc/error.h"
#include "ipc/fd.h"

namespace rea::probe {
namespace {

// What `steps` returned or threw, in a child process.
std::string in_child(std::string (*steps)()) {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  const Fd reading(ends[0]);
  Fd writing(ends[1]);
  const pid_t child = checked(fork(), "start a trial");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      write_all(writing.get(), steps());
    } catch (const Failure& failure) {
      write_all(writing.get(), failure.what());
    }
    _exit(0);
  }
  writing = Fd();
  const std::string refusal = read_all(reading.get(), 4096).value_or("The trial said too much.");
  int status = 0;
  checked(waitpid(child, &status, 0), "wait for a trial");
  return status == 0 ? refusal : "The host ended the process that tried it.";
}

void write_setting(const char* path, std::string_view value) {
  const Fd file(checked(open(path, O_WRONLY | O_CLOEXEC), fmt::format("open {}", path)));
  checked(write(file.get(), value.data(), value.size()), fmt::format("write {}", path));
}

// As the first process of the new namespaces. No mount is seen outside them.
std::string furnish_namespaces() {
  checked(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the mounts private");
  checked(mount("tmpfs", "/tmp", "tmpfs", MS_NOSUID | MS_NODEV, nullptr), "mount a private tmpfs");
  checked(mount("devpts", "/tmp", "devpts", MS_NOSUID, "newinstance"), "mount private terminals");
  checked(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr), "mount a private /proc");

  const Fd control(checked(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "configure a private loopback"));
  ifreq request{};
  std::strcpy(request.ifr_name, "lo");
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  checked(ioctl(control.get(), SIOCSIFFLAGS, &request), "bring up a private loopback");
  return {};
}

std::string enter_namespaces() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  checked(unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWNET),
          "create namespaces");
  write_setting("/proc/self/setgroups", "deny");
  write_setting("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
  write_setting("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
  return in_child(furnish_namespaces);
}

std::string trace_a_child() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  const Fd reading(ends[0]);
  Fd writing(ends[1]);
  const pid_t child = checked(fork(), "start a process to trace");
  if (child == 0) {
    writing = Fd();
    read_all(reading.get(), 1);
    _exit(0);
  }
  const long seized = ptrace(PTRACE_SEIZE, child, nullptr, PTRACE_O_EXITKILL);
  const std::string refusal =
      seized < 0 ? fmt::format("Could not trace a child: {}.", errno_text(errno)) : "";
  writing = Fd();
  waitpid(child, nullptr, 0);
  return refusal;
}

}  // namespace

std::string try_namespaces() {
  return in_child(enter_namespaces);
}

std::string try_tracing() {
  return in_child(trace_a_child);
}

}  // namespace rea::probe
