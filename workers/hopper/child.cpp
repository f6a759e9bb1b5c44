#include "workers/hopper/child.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "ipc/error.h"

namespace rea::hopper {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

bool place(std::map<int, int>& descriptors) {
  const int null_device = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    descriptors.emplace(stream, null_device);
  if (close_range(0, ~0U, CLOSE_RANGE_CLOEXEC) != 0) return false;
  // Out of the way first, so that placing one cannot overwrite another.
  const int first_free = descriptors.rbegin()->first + 1;
  for (auto& [number, source] : descriptors) source = fcntl(source, F_DUPFD_CLOEXEC, first_free);
  for (const auto& [number, source] : descriptors) {
    if (dup2(source, number) < 0) return false;
  }
  return true;
}

}  // namespace

int start_child(const std::vector<std::string>& command, const std::vector<std::string>& environment,
                std::map<int, int> descriptors) {
  const pid_t parent = getpid();
  const pid_t child = checked(fork(), "start a process");
  if (child > 0) return child;

  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGPIPE, SIG_DFL);
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && place(descriptors)) {
    execve(command[0].c_str(), pointers_to(command).data(), pointers_to(environment).data());
  }
  _exit(127);
}

}  // namespace rea::hopper
