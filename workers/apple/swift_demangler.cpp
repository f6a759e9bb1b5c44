#include "workers/apple/swift_demangler.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "ipc/error.h"
#include "ipc/launch.h"
#include "workers/apple/confinement.h"

namespace rea::apple {
namespace {

constexpr std::uint64_t largest_program = 1 << 30;
constexpr std::uint64_t longest_output = 4 << 20;

[[noreturn]] void become_demangler(const std::string& program, int symbols, int output,
                                   pid_t worker) noexcept {
  try {
    checked(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie swift-demangle to its worker");
    if (getppid() != worker) _exit(exit_unconfined);
    checked(dup2(symbols, STDIN_FILENO), "connect swift-demangle's input");
    checked(dup2(output, STDOUT_FILENO), "connect swift-demangle's output");
    checked(close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC),
            "close swift-demangle's other descriptors");

    const std::string toolchain_libraries = program.substr(0, program.rfind('/')) + "/../lib";
    std::vector<PathRule> program_files;
    for (const char* path : {program.c_str(), toolchain_libraries.c_str(), "/usr/lib", "/usr/lib64", "/lib",
                             "/lib64", "/etc/ld.so.cache"}) {
      if (const int file = open(path, O_PATH | O_CLOEXEC); file >= 0)
        program_files.push_back({file, PathAccess::execute});
    }
    confine(swift_demangler_confinement(std::move(program_files)));
    execl(program.c_str(), "swift-demangle", "--compact", nullptr);
  } catch (...) {
    // The exit status says all that the worker can act on.
  }
  _exit(exit_unconfined);
}

}  // namespace

SwiftDemangler::SwiftDemangler(const std::string& program, int symbols) {
  const Fd file(checked(open(program.c_str(), O_RDONLY | O_CLOEXEC), "read swift-demangle"));
  program_digest_ = sha256(read_all(file.get(), largest_program).value());

  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe for swift-demangle");
  output_ = Fd(ends[0]);
  const Fd its_output(ends[1]);
  const pid_t worker = getpid();
  child_ = checked(fork(), "start swift-demangle");
  if (child_ == 0) become_demangler(program, symbols, its_output.get(), worker);
}

std::string SwiftDemangler::finish() {
  auto output = read_all(output_.get(), longest_output);
  if (!output)
    throw Failure(ErrorCode::truncated, "swift-demangle printed more than 4 MiB.", "Give fewer symbols.");
  int status = 0;
  checked(wait4(child_, &status, 0, nullptr), "wait for swift-demangle");
  if (status == 0) return std::move(*output);

  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  throw Failure(
      ErrorCode::provider_unavailable,
      fmt::format("swift-demangle ended with status {} in its sandbox.", code),
      "It needs Landlock, and must be the toolchain's own program, not a script or a version manager's shim.")
      .with("exit_code", code);
}

}  // namespace rea::apple
