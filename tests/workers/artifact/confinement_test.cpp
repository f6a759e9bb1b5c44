#include "workers/artifact/confinement.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace rea::artifact {
namespace {

// 7-Zip's profile, in a real child that is granted one of two files.
class SevenZipProfile : public testing::Test {
 protected:
  void SetUp() override {
    if (landlock_abi() == 0) GTEST_SKIP() << "the kernel has no Landlock";
    image_ = Fd(mkostemp(image_path_.data(), O_CLOEXEC));
    ASSERT_TRUE(image_ && Fd(mkostemp(other_path_.data(), O_CLOEXEC)));
  }

  void TearDown() override {
    std::remove(image_path_.c_str());
    std::remove(other_path_.c_str());
  }

  // Exits 0 if `attempt` gives a descriptor, else 1.
  template <class Attempt>
  [[noreturn]] void try_confined(Attempt attempt) const {
    confine(seven_zip_confinement(image_.get(), {}));
    _exit(attempt() >= 0 ? 0 : 1);
  }

  std::string image_path_ = testing::TempDir() + "rea-image-XXXXXX";
  std::string other_path_ = testing::TempDir() + "rea-other-XXXXXX";
  Fd image_;
};

TEST_F(SevenZipProfile, ReadsItsImageAndNothingElse) {
  const auto read_image = [&] { return open(image_path_.c_str(), O_RDONLY); };
  const auto write_image = [&] { return open(image_path_.c_str(), O_WRONLY); };
  const auto read_other = [&] { return open(other_path_.c_str(), O_RDONLY); };
  ASSERT_TRUE(Fd(write_image()) && Fd(read_other()));
  EXPECT_EXIT(try_confined(read_image), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(try_confined(write_image), testing::ExitedWithCode(1), "");
  EXPECT_EXIT(try_confined(read_other), testing::ExitedWithCode(1), "");
}

TEST_F(SevenZipProfile, CannotMakeASocket) {
  const auto make_socket = [] { return socket(AF_UNIX, SOCK_STREAM, 0); };
  ASSERT_TRUE(Fd(make_socket()));
  EXPECT_EXIT(try_confined(make_socket), testing::KilledBySignal(SIGSYS), "");
}

}  // namespace
}  // namespace rea::artifact
