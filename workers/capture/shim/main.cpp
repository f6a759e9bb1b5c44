// Stands in for a command of the program under observation. It has no more rights than the program.

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>

#include "workers/capture/shim/protocol.h"

namespace {

using rea::capture::ShimStep;

constexpr int exit_no_route = 127;

std::FILE* open_route(int index) {
  std::array<char, PATH_MAX> folder{};
  if (readlink("/proc/self/exe", folder.data(), folder.size() - 1) <= 0) return nullptr;
  char* last_slash = std::strrchr(folder.data(), '/');
  *last_slash = '\0';
  std::array<char, 3 * PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%s/%s/%s.%d", folder.data(), rea::capture::shim_routes_folder,
                last_slash + 1, index);
  return std::fopen(path.data(), "re");
}

void sleep_until(timespec time, std::uint32_t offset_ms) {
  constexpr long second = 1'000'000'000;
  const long nanoseconds = time.tv_nsec + offset_ms * 1'000'000L;
  time = {time.tv_sec + nanoseconds / second, nanoseconds % second};
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, nullptr) != 0) continue;
}

void copy_output(std::FILE* route, const ShimStep& step) {
  std::FILE* stream = step.operand == STDERR_FILENO ? stderr : stdout;
  for (std::uint32_t copied = 0; copied < step.size; ++copied) std::fputc(std::fgetc(route), stream);
  std::fflush(stream);
}

// The caller may have left the signal ignored or blocked.
void die_by(int number) {
  std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::raise(number);
}

}  // namespace

int main() {
  timespec started{};
  clock_gettime(CLOCK_MONOTONIC, &started);
  std::setvbuf(stderr, nullptr, _IOFBF, BUFSIZ);

  const int index = ioctl(-1, rea::capture::shim_route_request);
  std::FILE* route = index < 0 ? nullptr : open_route(index);
  for (ShimStep step; route != nullptr && std::fread(&step, sizeof step, 1, route) == 1;) {
    sleep_until(started, step.at_ms);
    switch (step.action) {
      case ShimStep::Action::write: copy_output(route, step); break;
      case ShimStep::Action::exit: return static_cast<int>(step.operand);
      case ShimStep::Action::raise: die_by(static_cast<int>(step.operand)); break;
    }
  }
  return exit_no_route;
}
