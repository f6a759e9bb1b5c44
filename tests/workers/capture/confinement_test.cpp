#include "workers/capture/confinement.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>

namespace rea::capture {
namespace {

// Every probe sends signal 0, to the test's own process.
[[noreturn]] void exit_with_errno_as_tracer(const std::function<long(int handle, int folder)>& probe) {
  const auto handle = static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0));
  const int folder = open("/proc/self", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  drop_privileges();
  confine_tracer(false, {handle});
  _exit(probe(handle, folder) < 0 ? errno : 0);
}

long signal_through(int descriptor) {
  return syscall(SYS_pidfd_send_signal, descriptor, 0, nullptr, 0);
}

TEST(TracerConfinement, SignalsOnlyThroughTheHandlesThatItWasGiven) {
  const auto by_handle = [](int handle, int) { return signal_through(handle); };
  const auto by_folder = [](int, int folder) { return signal_through(folder); };
  const auto by_pid = [](int, int) { return kill(getpid(), 0); };
  const auto freeing_the_number = [](int handle, int) { return close(handle); };
  const auto closing_another = [](int, int folder) { return close(folder); };
  EXPECT_EXIT(exit_with_errno_as_tracer(by_handle), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(exit_with_errno_as_tracer(by_folder), testing::KilledBySignal(SIGSYS), "");
  EXPECT_EXIT(exit_with_errno_as_tracer(by_pid), testing::KilledBySignal(SIGSYS), "");
  EXPECT_EXIT(exit_with_errno_as_tracer(freeing_the_number), testing::ExitedWithCode(EPERM), "");
  EXPECT_EXIT(exit_with_errno_as_tracer(closing_another), testing::ExitedWithCode(0), "");
}

// A temporary folder with the private root in it, and another program's file beside that.
class JanitorConfinement : public testing::Test {
 protected:
  void SetUp() override {
    if (landlock_abi() == 0) GTEST_SKIP() << "this kernel has no Landlock";
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    std::filesystem::create_directory(folder_ + "/root");
    for (const char* file : {"/root/own", "/other"}) std::ofstream(folder_ + file) << "text";
  }

  void TearDown() override { std::filesystem::remove_all(folder_); }

  [[noreturn]] void exit_with_errno(const std::function<int(int parent)>& probe) const {
    const int parent = open(folder_.c_str(), O_PATH | O_CLOEXEC);
    confine_janitor(parent, openat(parent, "root", O_PATH | O_CLOEXEC));
    _exit(probe(parent) < 0 ? errno : 0);
  }

 private:
  std::string folder_ = testing::TempDir() + "janitor-XXXXXX";
};

TEST_F(JanitorConfinement, ReachesNothingBesideThePrivateRoot) {
  const auto reading = [](int at) { return openat(at, "other", O_RDONLY); };
  const auto removing = [](int at) { return unlinkat(at, "other", 0); };
  const auto taking = [](int at) { return renameat(at, "other", at, "root/taken"); };
  const auto planting = [](int at) { return renameat(at, "root/own", at, "planted"); };
  const auto sharing = [](int at) { return fchmodat(at, "other", ACCESSPERMS, 0); };
  const auto its_job = [](int at) {
    return fchmodat(at, "root", S_IRWXU, 0) | renameat(at, "root/own", at, "root/moved") |
           unlinkat(at, "root/moved", 0) | unlinkat(at, "root", AT_REMOVEDIR);
  };
  EXPECT_EXIT(exit_with_errno(reading), testing::ExitedWithCode(EACCES), "");
  EXPECT_EXIT(exit_with_errno(removing), testing::ExitedWithCode(EACCES), "");
  const auto is_refused = [](int status) {
    return testing::ExitedWithCode(EACCES)(status) || testing::ExitedWithCode(EXDEV)(status);
  };
  EXPECT_EXIT(exit_with_errno(taking), is_refused, "");
  EXPECT_EXIT(exit_with_errno(planting), is_refused, "");
  EXPECT_EXIT(exit_with_errno(sharing), testing::KilledBySignal(SIGSYS), "");
  EXPECT_EXIT(exit_with_errno(its_job), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace rea::capture
