// Plays a session that has been taken over, against the real monitor. What the kernel refuses it is in
// tests/workers/sandbox/shipped_policies_test.cpp.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "broker/monitor.h"
#include "ipc/capture.capnp.h"
#include "ipc/error.h"
#include "ipc/shared/digest.h"
#include "ipc/shared/program.h"
#include "ipc/wire.h"
#include "workers/session/broker/broker.h"
#include "workers/session/broker/link.h"
#include "workers/session/broker/output.h"

namespace rea {
namespace {

namespace fs = std::filesystem;
using Asked = wire::BrokerRequest::Builder;
using testing::HasSubstr;

class TakenOver : public testing::Test {
 protected:
  TakenOver() {
    set_executable_path(REA_PROGRAM);
    std::string pattern = fs::canonical(fs::temp_directory_path()) / "rea-test-XXXXXX";
    top = mkdtemp(pattern.data());
    for (const char* folder : {"open", "closed", "out"}) fs::create_directory(top / folder);
    for (const char* file : {"open/a", "open/b", "closed/secret", "out/old"})
      std::ofstream(top / file) << file;
    fs::create_symlink(top / "closed/secret", top / "open/link");
    variables = {"HOME=" + top.native(),
                 "REA_LOG_LEVEL=silent",
                 "REA_CONTROL_FOLDER=" + (top / "control").native(),
                 "TOKEN=secret",
                 setting("EVIDENCE_ROOTS", "out"),
                 setting("PROCESS_WORKING_ROOTS", "out"),
                 "REA_PROCESS_CAPTURE_ENABLED=true",
                 R"(REA_PROCESS_EXECUTABLE_ROOTS_JSON=["/usr"])"};
  }
  ~TakenOver() override {
    monitor.reset();
    fs::remove_all(top);
  }

  [[nodiscard]] std::string setting(const std::string& name, const char* folder) const {
    return "REA_" + name + "_JSON=[\"" + (top / folder).native() + "\"]";
  }

  void begin(Broker::Caller caller) {
    if (caller == Broker::Caller::mcp_client) variables.push_back(setting("TARGET_ROOTS", "open"));
    for (const std::string& variable : variables) environment.push_back(variable.c_str());
    environment.push_back(nullptr);
    broker::Channels channels = broker::make_channels();
    monitor.emplace(environment.data(), std::move(channels.ours), [](int) {});
    session.emplace(std::move(channels.theirs), caller);
  }

  [[nodiscard]] Request request(Capability capability, const char* path) const {
    return {.scope = {.capability = capability, .roots = {top / path}}, .mode = PathMode::creatable};
  }
  [[nodiscard]] Request capture() const {
    return {.scope = {.capability = Capability::process_capture,
                      .roots = {top / "out"},
                      .executables = {"/usr/bin/true"}}};
  }
  Permit permit_for(const Request& asked) { return session->authorize({&asked, 1}, {"test"}).permits.at(0); }

  bool is_denied(const Request& asked) {
    try {
      permit_for(asked);
      return false;
    } catch (const Failure& failure) {
      return failure.error().code == ErrorCode::permission_required;
    }
  }

  // Why the broker ended the session, or nothing if it answered.
  std::string violation_of(const std::function<void()>& attempt) {
    try {
      attempt();
    } catch (const Failure&) {
      // The channel closes in place of a reply.
    }
    return monitor->end().violation;
  }

  void launch_capture(const Permit& permit, const std::function<void(wire::CapturePlan::Builder)>& write,
                      WorkerPlan plan = {}) {
    capnp::MallocMessageBuilder message;
    auto root = message.initRoot<wire::CapturePlan>();
    root.initWorkingDirectory();
    write(root);
    const Fd file = make_memory_file("plan");
    capnp::writeMessageToFd(file.get(), message);
    seal_memory_file(file.get());
    const Fd stop(eventfd(1, EFD_CLOEXEC));
    plan.kind = "capture";
    plan.descriptors = {file.get(), stop.get()};
    plan.permit = &permit;
    static_cast<void>(session->launch(plan));
  }

  fs::path top;
  std::vector<std::string> variables;
  std::vector<const char*> environment;
  std::optional<broker::Monitor> monitor;
  std::optional<Broker> session;
};

class TakenOverServer : public TakenOver {
 protected:
  TakenOverServer() { begin(Broker::Caller::mcp_client); }
};

class TakenOverCommand : public TakenOver {
 protected:
  TakenOverCommand() { begin(Broker::Caller::terminal); }
};

TEST_F(TakenOverServer, CannotPassACeiling) {
  EXPECT_EQ(read_all(permit_for(request(Capability::target_read, "open/a")).open().get(), 99), "open/a");
  Request secret = request(Capability::target_read, "closed/secret");
  EXPECT_TRUE(is_denied(secret));
  EXPECT_TRUE(is_denied(request(Capability::target_read, "open/link")));
  session->record_consent({&secret, 1}, true);
  EXPECT_TRUE(is_denied(secret));
  secret.typed_at_terminal = true;
  EXPECT_TRUE(is_denied(secret));
}

TEST_F(TakenOverServer, CannotNarrowItsWayOut) {
  const Permit folder = permit_for(request(Capability::target_read, "open"));
  EXPECT_TRUE(folder.narrow(top / "open/a"));
  EXPECT_FALSE(folder.narrow(top / "open/link"));
  EXPECT_FALSE(folder.narrow(top / "open/../closed/secret"));
}

TEST_F(TakenOverServer, CannotBeginAgainAsACommand) {
  EXPECT_THAT(violation_of([&] { session->link().ask([](Asked asked) { asked.initBegin(); }); }),
              HasSubstr("out of turn"));
}

TEST_F(TakenOverServer, CannotWriteWithAPermitToRead) {
  EXPECT_THAT(
      violation_of([&] { const OutputFile file(permit_for(request(Capability::target_read, "open/a"))); }),
      HasSubstr("for something else"));
}

TEST_F(TakenOverServer, CannotReadWithAPermitToWrite) {
  EXPECT_THAT(violation_of([&] {
                static_cast<void>(permit_for(request(Capability::evidence_write, "out/old")).open());
              }),
              HasSubstr("for something else"));
}

TEST_F(TakenOverServer, CannotUseAPermitAfterItsCall) {
  Permit permit = permit_for(request(Capability::target_read, "open/a"));
  const auto stale = std::make_shared<Handle>(session->link(), permit.call->number());
  permit.call->release({});
  permit.call = stale;
  EXPECT_THAT(violation_of([&] { static_cast<void>(permit.open()); }), HasSubstr("handle"));
}

TEST_F(TakenOverServer, StartsAWorkerButNoOtherProgram) {
  EXPECT_TRUE(session->launch({.kind = "content"}).socket);
  EXPECT_THAT(violation_of([&] { static_cast<void>(session->launch({.kind = "../../../bin/true"})); }),
              HasSubstr("unknown worker"));
}

TEST_F(TakenOverServer, CannotGiveAFileTo7ZipWithoutAPermit) {
  const Fd file = make_memory_file("image");
  EXPECT_THAT(
      violation_of([&] { static_cast<void>(session->launch({"artifact", {"image"}, {file.get()}})); }),
      HasSubstr("not permitted"));
}

TEST_F(TakenOverServer, CannotGiveHopperAScript) {
  EXPECT_THAT(violation_of([&] {
                static_cast<void>(session->launch({"hopper", {"a", "--python", "b", "--executable"}}));
              }),
              HasSubstr("chooses no loader"));
}

TEST_F(TakenOverServer, CapturesWithAPlanThatKeepsToItsPermit) {
  EXPECT_EQ(violation_of([&] { launch_capture(permit_for(capture()), [](auto) {}); }), "");
}

TEST_F(TakenOverServer, CannotCaptureTwiceOnOneDecision) {
  const Permit permit = permit_for(capture());
  launch_capture(permit, [](auto) {});
  EXPECT_THAT(violation_of([&] { launch_capture(permit, [](auto) {}); }), HasSubstr("second capture"));
}

TEST_F(TakenOverServer, CannotMakeUpConsentForAClientThatCannotAsk) {
  const Request first = request(Capability::artifact_extract, "out/first");
  const Request second = request(Capability::artifact_extract, "out/second");
  session->record_consent({&first, 1}, true);
  EXPECT_FALSE(is_denied(first));
  session->renounce_consent();
  session->record_consent({&second, 1}, true);
  EXPECT_TRUE(is_denied(second));
}

TEST_F(TakenOverServer, CannotKeepTheBrokerResolvingPaths) {
  Request many = request(Capability::target_read, "open/a");
  many.scope.roots.resize(20'000, many.scope.roots.front());
  EXPECT_THAT([&] { permit_for(many); }, testing::Throws<Failure>());
}

TEST_F(TakenOverServer, GetsNoCompanionOfAFolder) {
  fs::create_directory(top / "open.unpacked");
  EXPECT_FALSE(permit_for(request(Capability::target_read, "open")).open_companion());
}

TEST_F(TakenOverServer, CannotCaptureWithAnotherPermit) {
  EXPECT_THAT(violation_of(
                  [&] { launch_capture(permit_for(request(Capability::target_read, "open")), [](auto) {}); }),
              HasSubstr("without its permit"));
}

TEST_F(TakenOverServer, CannotAddARootToACapture) {
  const auto add_root = [](auto plan) { plan.initRoots(1)[0].setCanonical("/"); };
  EXPECT_THAT(violation_of([&] { launch_capture(permit_for(capture()), add_root); }),
              HasSubstr("other roots"));
}

TEST_F(TakenOverServer, CannotHaveACaptureWriteThroughAShimsName) {
  const auto add_shim = [](auto plan) { plan.initShims(1)[0].setName("../a"); };
  EXPECT_THAT(violation_of([&] { launch_capture(permit_for(capture()), add_shim); }), HasSubstr("shim"));
}

TEST_F(TakenOverServer, CannotInheritAVariableThatWasNotPermitted) {
  const Permit permit = permit_for(capture());
  EXPECT_TRUE(permit.environment.empty());
  EXPECT_THAT(
      violation_of([&] { launch_capture(permit, [](auto) {}, {.environment = {{"TOKEN", std::nullopt}}}); }),
      HasSubstr("not permitted"));
}

TEST_F(TakenOverServer, CannotAlterAPublishedRecord) {
  const std::string id = "ev_" + sha256("a").hex();
  const std::string first(300, 'a');
  const Fd file = session->link().ask([](Asked asked) { asked.initPublish().setStartAfresh(); }).take(0);
  for (const std::string& text : {first, std::string(300, 'b')}) {
    session->link().ask([&](Asked asked) {
      auto piece = asked.initPublish().initPiece();
      piece.setId(id);
      piece.setSize(text.size());
      piece.setBytes(as_data(text));
    });
  }
  EXPECT_EQ(write(file.get(), "b", 1), -1);
  EXPECT_EQ(status_of(file.get()).st_mode & 0222, 0U) << "a worker could open it anew through /proc";
  EXPECT_EQ(ftruncate(file.get(), 0), -1);
  EXPECT_EQ(mmap(nullptr, 300, PROT_WRITE, MAP_SHARED, file.get(), 0), MAP_FAILED);
  EXPECT_EQ(read_all(file.get(), 999), first);
}

TEST_F(TakenOverServer, LeavesNothingHalfWrittenWhenItDies) {
  OutputFile replacement(permit_for(request(Capability::evidence_write, "out/old")));
  replacement.write(std::string(2 << 20, 'x'));
  const Request extraction = request(Capability::artifact_extract, "out/new");
  session->record_consent({&extraction, 1}, true);
  const OutputFolder folder = OutputFolder::create(permit_for(extraction), {});
  ASSERT_TRUE(fs::exists(top / "out/new"));

  monitor->end();
  EXPECT_EQ(std::distance(fs::directory_iterator(top / "out"), {}), 1);
  EXPECT_EQ(fs::file_size(top / "out/old"), std::string("out/old").size());
}

TEST_F(TakenOverCommand, CannotWidenItsScopesOnceItHasReadInput) {
  const Request later = request(Capability::target_read, "open/b");
  Request secret = request(Capability::target_read, "closed/secret");
  session->reserve({&later, 1});
  static_cast<void>(permit_for(request(Capability::target_read, "open/a")).open());

  EXPECT_FALSE(is_denied(request(Capability::target_read, "open/a")));
  EXPECT_FALSE(is_denied(later));
  EXPECT_TRUE(is_denied(request(Capability::evidence_write, "out/new")));
  EXPECT_TRUE(is_denied(capture()));
  session->reserve({&secret, 1});
  secret.typed_at_terminal = true;
  EXPECT_TRUE(is_denied(secret));
}

TEST_F(TakenOverCommand, CannotFollowALinkOutOfAFolderThatItHas) {
  static_cast<void>(permit_for(request(Capability::target_read, "open")).open());
  EXPECT_FALSE(is_denied(request(Capability::target_read, "open/a")));
  EXPECT_TRUE(is_denied(request(Capability::target_read, "open/link")));
}

TEST_F(TakenOverCommand, GainsOnlyACaptureFromAScenarioAndOnlyBeforeOtherInput) {
  const Permit input = permit_for(request(Capability::target_read, "open/a"));
  static_cast<void>(input.open_scenario());
  EXPECT_TRUE(is_denied(request(Capability::target_read, "closed/secret")));
  EXPECT_FALSE(is_denied(capture()));

  static_cast<void>(input.open_scenario());
  Request other = capture();
  other.scope.executables = {"/usr/bin/false"};
  EXPECT_TRUE(is_denied(other));
}

TEST_F(TakenOverCommand, CannotMakeUpConsent) {
  EXPECT_THAT(violation_of([&] { session->record_consent({}, true); }), HasSubstr("out of turn"));
}

}  // namespace
}  // namespace rea
