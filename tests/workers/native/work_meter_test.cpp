#include "workers/native/work_meter.h"

#include <gtest/gtest.h>

namespace rea::native {
namespace {

using namespace std::chrono_literals;

TEST(WorkMeter, AdvancesWithProcessorTimeWhileNothingIsCounted) {
  WorkMeter meter;
  const std::uint64_t start = meter.read(100, 5s);
  EXPECT_EQ(meter.read(100, 5s), start);
  EXPECT_GT(meter.read(100, 5s + 10ms), start);
}

TEST(WorkMeter, StandsStillInAnEndlessStepUntilTheCountGrows) {
  WorkMeter meter;
  meter.read(100, 5s);
  const std::uint64_t limit = meter.read(100, 125s);
  EXPECT_EQ(meter.read(100, 1h), limit);
  EXPECT_EQ(meter.read(101, 1h), limit + 1);
  EXPECT_GT(meter.read(101, 1h + 1s), limit + 1);
}

}  // namespace
}  // namespace rea::native
