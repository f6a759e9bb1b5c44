#include "workers/session/supervisor/worker.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "cli/admin/own_worker.h"
#include "ipc/error.h"
#include "ipc/shared/fd.h"
#include "tests/workers/session/supervisor/unruly.capnp.h"

namespace rea {
namespace {

using namespace std::chrono_literals;
using Act = wire::Unruly::Act;
using testing::HasSubstr;

Error error_of(const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (const Failure& failure) {
    return failure.error();
  }
  ADD_FAILURE() << "no Failure was thrown";
  return {};
}

std::string failure_code(const Error& error) {
  const Detail* code = error.detail("failure_code");
  return code != nullptr ? std::get<std::string>(*code) : "";
}

LaunchedWorker launch_from_test_programs(const WorkerPlan& plan) {
  broker::WorkerRecipe recipe{plan.kind, plan.arguments};
  for (const int descriptor : plan.descriptors)
    recipe.descriptors.emplace_back(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  return cli::as_launched(broker::start_worker(recipe, REA_TEST_PROGRAMS));
}

class WorkerTest : public testing::Test {
 protected:
  // Runs `body` as an operation, then shows that the session carries on and that no child is left.
  void as_operation(const std::function<void(Worker&)>& body) {
    loop.run([&] {
      body(*supervisor.launch({.kind = "unruly"}, cancellation));
      const Cancellation next("next");
      EXPECT_EQ(act(*supervisor.launch({.kind = "unruly"}, next), Act::BEHAVE, next), "fine");
    });
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
  }

  static std::string act(Worker& worker, Act how, const Cancellation& fate, Patience patience = {},
                         std::uint32_t slot = 0) {
    const auto prepare = [&](auto& unruly) {
      auto request = unruly.actRequest();
      request.setHow(how);
      request.setSlot(slot);
      return request;
    };
    return worker.call<wire::Unruly>(fate, prepare, patience)->getText();
  }

  Error error_from(Act how, Patience patience = {}) {
    Error error;
    as_operation(
        [&](Worker& worker) { error = error_of([&] { act(worker, how, cancellation, patience); }); });
    return error;
  }

  EventLoop loop;
  Supervisor supervisor{loop, launch_from_test_programs};
  Cancellation cancellation{"trial"};
};

TEST_F(WorkerTest, StartsWithNoEnvironmentAndOnlyItsOwnDescriptors) {
  const Fd leaky(open("/dev/null", O_RDONLY));
  as_operation([&](Worker& worker) {
    EXPECT_EQ(act(worker, Act::DESCRIBE_PROCESS, cancellation), "no environment; 0 1 2 3");
    const auto heir = supervisor.launch({.kind = "unruly", .descriptors = {leaky.get()}}, cancellation);
    EXPECT_EQ(act(*heir, Act::DESCRIBE_PROCESS, cancellation), "no environment; 0 1 2 3 4");
  });
}

TEST_F(WorkerTest, ReadsALentDescriptor) {
  as_operation([&](Worker& worker) {
    const Fd file = make_memory_file("lent");
    write_all(file.get(), "granted bytes");
    lseek(file.get(), 0, SEEK_SET);
    const std::uint32_t slot = worker.lend(file.get(), cancellation);
    EXPECT_EQ(act(worker, Act::READ_LENT_FILE, cancellation, {}, slot), "granted bytes");
  });
}

TEST_F(WorkerTest, AReportedFailureArrivesInert) {
  const Error error = error_from(Act::REPORT_FAILURE);
  EXPECT_EQ(error.code, ErrorCode::truncated);
  EXPECT_EQ(error.message, "Too \\x1b[2Jbig.");
  EXPECT_EQ(std::get<std::string>(*error.detail("reason")), "limit");
}

TEST_F(WorkerTest, ACrashIsACrash) {
  EXPECT_EQ(failure_code(error_from(Act::CRASH)), "worker_crashed");
  const Error aborted = error_from(Act::ABORT);
  EXPECT_EQ(aborted.code, ErrorCode::provider_unavailable);
  EXPECT_THAT(aborted.message, HasSubstr("SIGABRT"));
}

TEST_F(WorkerTest, AForbiddenCallIsAViolation) {
  EXPECT_EQ(failure_code(error_from(Act::OPEN_SOCKET)), "sandbox_violation");
}

TEST_F(WorkerTest, AHangIsATimeout) {
  const Error error = error_from(Act::HANG, {.timeout = 20ms});
  EXPECT_EQ(error.code, ErrorCode::provider_timeout);
  EXPECT_EQ(std::get<std::int64_t>(*error.detail("timeout_ms")), 20);
}

TEST_F(WorkerTest, AnEndlessLoopIsATimeout) {
  EXPECT_EQ(error_from(Act::SPIN, {.timeout = 20ms}).code, ErrorCode::provider_timeout);
}

TEST_F(WorkerTest, AStoppedWorkerTimesOut) {
  int pidfd = -1;
  Supervisor watched(loop, [&](const WorkerPlan& plan) {
    LaunchedWorker launched = launch_from_test_programs(plan);
    pidfd = launched.process->pidfd();
    return launched;
  });
  loop.run([&] {
    const auto worker = watched.launch({.kind = "unruly"}, cancellation);
    ASSERT_EQ(syscall(SYS_pidfd_send_signal, pidfd, SIGSTOP, nullptr, 0), 0);
    EXPECT_EQ(error_of([&] { act(*worker, Act::BEHAVE, cancellation, {.timeout = 20ms}); }).code,
              ErrorCode::provider_timeout);
  });
}

TEST_F(WorkerTest, WaitingForAProcessorIsNoTimeout) {
  as_operation([&](Worker&) {
    // Workers inherit this thread's one processor.
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    const auto worker = supervisor.launch({.kind = "unruly"}, cancellation);
    std::vector<std::unique_ptr<Worker>> rivals(8);
    for (auto& rival : rivals) rival = supervisor.launch({.kind = "unruly"}, cancellation);
    for (auto& rival : rivals)
      error_of(
          [&] { act(*rival, Act::SPIN, cancellation, {.timeout = 0ms, .on_abandon = OnAbandon::keep}); });

    const auto start = std::chrono::steady_clock::now();
    EXPECT_EQ(act(*worker, Act::COMPUTE, cancellation, {.timeout = 1s}), "computed");
    EXPECT_GT(std::chrono::steady_clock::now() - start, 1s);
  });
}

TEST_F(WorkerTest, ShortCallsAddUpToAStall) {
  as_operation([&](Worker& worker) {
    for (int call = 0; call < 4; ++call) act(worker, Act::ANSWER_LATE, cancellation);
    EXPECT_GE(worker.time_taken(), 250ms);
  });
}

TEST_F(WorkerTest, MalformedRepliesAreUnreadable) {
  for (const Act how : {Act::SEND_GARBAGE, Act::SEND_WRONG_TYPE, Act::FORGE_DENIAL}) {
    EXPECT_EQ(error_from(how).code, ErrorCode::unreadable_output) << static_cast<int>(how);
  }
}

TEST_F(WorkerTest, CancellationEndsAHungWorker) {
  as_operation([&](Worker& worker) {
    const std::jthread canceller([&] {
      std::this_thread::sleep_for(20ms);
      cancellation.cancel();
    });
    EXPECT_EQ(error_of([&] { act(worker, Act::HANG, cancellation); }).code, ErrorCode::cancelled);
  });
}

TEST_F(WorkerTest, AKeptWorkersLateReplyIsDiscarded) {
  as_operation([&](Worker& worker) {
    const Patience brief{.timeout = 0ms, .on_abandon = OnAbandon::keep};
    EXPECT_EQ(error_of([&] { act(worker, Act::ANSWER_LATE, cancellation, brief); }).code,
              ErrorCode::provider_timeout);
    EXPECT_TRUE(worker.is_alive());
    EXPECT_EQ(act(worker, Act::BEHAVE, cancellation), "fine");
  });
}

TEST_F(WorkerTest, AWorkerThatCannotConfineItselfDoesNotServe) {
  as_operation([&](Worker&) {
    const WorkerPlan plan{.kind = "unruly", .arguments = {"without-sandbox"}};
    EXPECT_EQ(error_of([&] { supervisor.launch(plan, cancellation); }).message, "No sandbox here.");
  });
}

TEST_F(WorkerTest, AMissingWorkerIsNamed) {
  as_operation([&](Worker&) {
    EXPECT_THAT(error_of([&] { supervisor.launch({.kind = "absent"}, cancellation); }).message,
                HasSubstr("rea-absent-worker"));
  });
}

TEST(Cancellation, CommitAndCancelExcludeEachOther) {
  Cancellation committed("first");
  committed.commit();
  EXPECT_FALSE(committed.cancel());
  EXPECT_NO_THROW(committed.check());

  Cancellation cancelled("second");
  EXPECT_TRUE(cancelled.cancel());
  EXPECT_EQ(error_of([&] { cancelled.commit(); }).code, ErrorCode::cancelled);
}

}  // namespace
}  // namespace rea
