#include "broker/launch/owned_process.h"

#include <gtest/gtest.h>

#include <thread>

namespace rea::broker {
namespace {

using namespace std::chrono_literals;

TEST(OwnedProcess, IsAtWorkWhileAProgramThatItWaitsForIs) {
  const OwnedProcess waiting =
      OwnedProcess::spawn({.path = "/bin/sh", .arguments = {"-c", "(while kill -0 $$; do :; done); :"}});
  for (int tries = 0; tries < 3000 && waiting.processor_use().spent < 100ms; ++tries)
    std::this_thread::sleep_for(10ms);
  EXPECT_GE(waiting.processor_use().spent, 100ms);
  EXPECT_EQ(waiting.processor_use().runnable_threads, 1U);
}

}  // namespace
}  // namespace rea::broker
