// The shipped confinement of the session and of each worker, in a real child, beside the same attempt
// unconfined.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>

#include "ipc/error.h"
#include "ipc/shared/fd.h"
#include "workers/apple/confinement.h"
#include "workers/artifact/confinement.h"
#include "workers/code/confinement.h"
#include "workers/content/confinement.h"
#include "workers/hopper/confinement.h"
#include "workers/native/confinement.h"
#include "workers/reference/confinement.h"
#include "workers/session/confinement.h"

namespace rea {
namespace {

// Returns a negative number and sets errno if it fails.
using Attempt = std::function<long()>;

// TSan starts a thread in each forked child. A filter that caught it starting up would kill the child.
void wait_until_other_threads_sleep() {
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    if (thread.path().filename() == std::to_string(gettid())) continue;
    for (long call = -1; call != SYS_nanosleep; sched_yield())
      std::ifstream(thread.path() / "syscall") >> call;
  }
}

std::string fate_of(const std::function<void()>& prepare, const Attempt& attempt) {
  const pid_t child = checked(fork(), "fork");
  if (child == 0) {
    try {
      wait_until_other_threads_sleep();
      prepare();
    } catch (...) {
      _exit(ECANCELED);
    }
    _exit(attempt() < 0 ? errno : 0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) return std::string("SIG") + sigabbrev_np(WTERMSIG(status));
  return status == 0 ? "done" : strerrorname_np(WEXITSTATUS(status));
}

struct Policy {
  const char* name;
  std::function<Confinement(int granted_folder)> make;
};

void PrintTo(const Policy& policy, std::ostream* out) {
  *out << policy.name;
}

class ShippedPolicy : public testing::TestWithParam<Policy> {
 protected:
  void SetUp() override {
    root = testing::TempDir() + "rea-sandbox-XXXXXX";
    ASSERT_NE(mkdtemp(root.data()), nullptr);
    std::filesystem::create_directory(root + "/granted");
    std::ofstream(root + "/granted/file") << "yours";
    std::ofstream(root + "/ungranted") << "not yours";
    root_folder = Fd(open(root.c_str(), O_PATH));
    granted = Fd(open((root + "/granted").c_str(), O_RDONLY));
    confinement = GetParam().make(granted.get());
    if (confinement.syscalls.needs_landlock() && landlock_abi() == 0) GTEST_SKIP() << "needs Landlock";
  }

  void TearDown() override { std::filesystem::remove_all(root); }

  std::string confined(const Attempt& attempt) {
    return fate_of([&] { confine(confinement); }, attempt);
  }

  void expect_refused(const Attempt& attempt, std::string_view how) {
    EXPECT_EQ(confined(attempt), how);
    EXPECT_EQ(fate_of([] {}, attempt), "done") << "the control";
  }

  std::string root;
  Fd root_folder;
  Fd granted;
  Confinement confinement;
};

TEST_P(ShippedPolicy, ReadsWhatItWasGiven) {
  const Fd lent = open_beneath(granted.get(), "file", O_RDONLY);
  EXPECT_EQ(confined([&] { return read_all(lent.get(), 5) == "yours" ? 0 : -1; }), "done");
  EXPECT_EQ(confined([&] { return open_beneath(granted.get(), "file", O_RDONLY).get(); }),
            confinement.paths.empty() ? "EACCES" : "done");
}

TEST_P(ShippedPolicy, CannotOpenAnUngrantedFile) {
  const std::string path = root + "/ungranted";
  expect_refused([&] { return open(path.c_str(), O_RDONLY); }, "EACCES");
  expect_refused([&] { return open_beneath(root_folder.get(), "ungranted", O_RDONLY).get(); }, "EACCES");
}

TEST_P(ShippedPolicy, CannotWriteEvenWhereItReads) {
  expect_refused([&] { return open_beneath(granted.get(), "file", O_WRONLY).get(); }, "EACCES");
  expect_refused([&] { return unlinkat(granted.get(), "file", 0); }, "SIGSYS");
}

TEST_P(ShippedPolicy, CannotMakeASocket) {
  for (const int family : {AF_UNIX, AF_INET})
    expect_refused([&] { return socket(family, SOCK_STREAM, 0); }, "SIGSYS");
}

TEST_P(ShippedPolicy, CannotRunAProgramOrNewCode) {
  expect_refused([] { return execl("/bin/true", "true", nullptr); }, "SIGSYS");
  expect_refused([] { return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0); }, "SIGSYS");
  expect_refused(
      [] {
        return mmap(nullptr, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED
                   ? -1
                   : 0;
      },
      "SIGSYS");
}

TEST_P(ShippedPolicy, CannotSignalAnotherProcess) {
  const pid_t test = getpid();
  expect_refused([&] { return kill(test, 0); }, "SIGSYS");
  expect_refused([&] { return tgkill(test, test, 0); }, "SIGSYS");
  // The session holds one of these for each of its workers.
  const Fd process(static_cast<int>(syscall(SYS_pidfd_open, test, 0)));
  expect_refused([&] { return syscall(SYS_pidfd_send_signal, process.get(), 0, nullptr, 0); }, "SIGSYS");
}

TEST_P(ShippedPolicy, CannotConnectASocketThatItWasGiven) {
  const Fd listener(socket(AF_UNIX, SOCK_STREAM, 0));
  sockaddr_un name{.sun_family = AF_UNIX};
  (root + "/socket").copy(name.sun_path, sizeof name.sun_path - 1);
  const auto* address = reinterpret_cast<const sockaddr*>(&name);
  ASSERT_EQ(bind(listener.get(), address, sizeof name), 0);
  ASSERT_EQ(listen(listener.get(), 1), 0);
  const Fd given(socket(AF_UNIX, SOCK_STREAM, 0));
  expect_refused([&] { return connect(given.get(), address, sizeof name); }, "SIGSYS");
}

TEST_P(ShippedPolicy, CannotLabelMemoryButSurvivesTrying) {
  EXPECT_EQ(confined([] { return prctl(PR_SET_VMA, PR_SET_VMA_ANON_NAME, 0, 0, "label"); }), "EACCES");
#ifndef REA_SANITIZED  // whose runtime tries others
  expect_refused([] { return prctl(PR_SET_DUMPABLE, 1); }, "SIGSYS");
#endif
}

TEST_P(ShippedPolicy, CannotTypeIntoATerminal) {
  const Fd file = make_memory_file("no terminal");
  const std::string fate = confined([&] { return ioctl(file.get(), TIOCSTI, "x"); });
  EXPECT_THAT(fate, testing::AnyOf("SIGSYS", "ENOSYS", "EACCES", "EPERM")) << "the kernel would say ENOTTY";
}

INSTANTIATE_TEST_SUITE_P(
    Workers, ShippedPolicy,
    testing::Values(Policy{"artifact", [](int) { return artifact::artifact_confinement(); }},
                    Policy{"artifact_in_folder",
                           [](int folder) { return artifact::artifact_confinement(folder); }},
                    Policy{"apple", [](int) { return apple_confinement(); }},
                    Policy{"code", [](int) { return code_confinement(); }},
                    Policy{"content", [](int) { return content_confinement(); }},
                    Policy{"hopper", hopper_confinement},
                    Policy{"native", [](int) { return native_confinement(); }},
                    Policy{"reference", reference_confinement},
                    Policy{"session", [](int) { return session_confinement(); }}),
    testing::PrintToStringParamName());

TEST(Confinement, LeavesNoPrivilege) {
  const auto privileges_left = [] {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, 2> sets{};
    syscall(SYS_capget, &header, sets.data());
    errno = EPERM;
    return (sets[0].permitted | sets[1].permitted) != 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1 ? -1
                                                                                                       : 0;
  };
  const auto prepare = [] {
    confine({.syscalls = SyscallPolicy::for_serving().allow({SYS_capget, SYS_prctl})});
  };
  EXPECT_EQ(fate_of(prepare, privileges_left), "done");
}

}  // namespace
}  // namespace rea
