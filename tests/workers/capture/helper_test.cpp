#include "workers/capture/helper.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <ctime>

namespace rea::capture {
namespace {

using namespace std::chrono_literals;

void compute_on(int processor, std::chrono::milliseconds time) {
  cpu_set_t one{};
  CPU_SET(processor, &one);
  sched_setaffinity(0, sizeof one, &one);
  while (std::clock() < time.count() * (CLOCKS_PER_SEC / 1000)) continue;
}

TEST(Helper, IsNotGivenUpWhileItWaitsForAProcessor) {
  const int processor = sched_getcpu();
  Helper rival([&](int) { compute_on(processor, 60s); });
  Helper starved([&](int channel) {
    setpriority(PRIO_PROCESS, 0, 19);
    compute_on(processor, 40ms);
    write_all(channel, "done");
  });
  EXPECT_EQ(starved.finish(300ms, 100), "done");
  rival.finish(100ms, 0);
}

TEST(Helper, IsGivenUpIfItSpinsOrBlocks) {
  EXPECT_EQ(Helper([](int) { compute_on(sched_getcpu(), 60s); }).finish(200ms, 0), std::nullopt);
  EXPECT_EQ(Helper([](int) { sleep(60); }).finish(200ms, 0), std::nullopt);
}

}  // namespace
}  // namespace rea::capture
