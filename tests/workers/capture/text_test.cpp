#include "ipc/text.h"

#include <capnp/message.h>
#include <gtest/gtest.h>

#include <random>

#include "ipc/redaction.h"
#include "workers/capture/normalizer.h"
#include "workers/capture/paths.h"
#include "workers/capture/transcript.h"

namespace rea::capture {
namespace {

Normalizer usual() {
  return {.secrets = {"hunter2"},
          .random_texts = {{"/tmp/rea-x1", "<temporary-root>"}},
          .paths = {{"/srv/run/app", "<executable>"}, {"/srv/run", "<working-directory>"}},
          .pid = 4242,
          .ports = true,
          .patterns = {{"build-7", "$& <build>"}}};
}

class TranscriptTest : public testing::Test {
 protected:
  // A message builder's destructor may throw.
  ~TranscriptTest() noexcept override {}

  Transcript transcript(std::uint32_t output_bytes = 1'000'000) {
    auto plan = message_.initRoot<wire::CapturePlan>();
    plan.initLimits().setOutputBytes(output_bytes);
    plan.getLimits().setFrames(10'000);
    return {plan, normalizer_};
  }

  capnp::MallocMessageBuilder message_;
  Normalizer normalizer_ = usual();
};

TEST(Normalizer, ReplacesWhatVariesByChance) {
  const std::pair<const char*, const char*> cases[] = {
      {"cd /srv/run.", "cd <working-directory>."},
      {"/srv/run/app /srv/run/x", "<executable> <working-directory>/x"},
      {"\x1b[01;34m/srv/run\x1b[0m", "\x1b[01;34m<working-directory>\x1b[0m"},
      {"-I/tmp/rea-x1/home", "-I<temporary-root>/home"},
      {"pid 4242, lock.4242", "pid <pid>, lock.<pid>"},
      {"port=8080 DB_PORT=5432", "port=<port> DB_PORT=<port>"},
      {"http://a.test:81/ 127.0.0.1:9000 [::1]:443", "http://a.test:<port>/ 127.0.0.1:<port> [::1]:<port>"},
      {"key hunter2 build-7", "key <redacted> $& <build>"}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(usual().apply(text), expected);
}

TEST(Normalizer, LeavesWhatOnlyLooksLikeIt) {
  for (const char* text :
       {"n=42", "12:30:45", "main.c:120", "report=55", "localhost:99999", "/srv/runtime", "/srv/run-2",
        "/srv/run.bak", "/old/srv/run", "142425", "1.4242", "4242.5", "x4242", "\x1b[4242;1H"}) {
    EXPECT_EQ(usual().apply(text), text);
  }
}

TEST(Normalizer, RefusesPatternsThatFeedOneAnother) {
  Normalizer normalizer;
  normalizer.patterns.assign(32, {"a", std::string(100, 'a')});
  EXPECT_THROW(static_cast<void>(normalizer.apply("a")), Failure);
}

TEST(Redaction, LeavesNoPartOfOverlappingSecrets) {
  const std::vector<std::string> secrets{"abcd", "cdef", ""};
  EXPECT_EQ(redact("-abcdef-abcd", secrets), "-<redacted>-<redacted>");
}

TEST(Names, StayDifferentWhenTheyAreNotUtf8) {
  EXPECT_EQ(escape_invalid_utf8("é\xff"), "é\\xff");
}

TEST(Paths, FoldWithoutLeavingTheRoot) {
  EXPECT_EQ(resolve_lexically("/a/b", "../c/./d//"), "/a/c/d");
  EXPECT_EQ(resolve_lexically("/a", "/../../x/.."), "/");
}

TEST_F(TranscriptTest, SaysTheSameWhereverReadsEnd) {
  const std::string output =
      "é hunter2 in /srv/run/app\r\nready 4242 日本 port=8080 ready\r\nreadyready hunter2";
  const std::string expected = normalizer_.apply(output);
  std::mt19937 random(7);
  for (int round = 0; round < 300; ++round) {
    Transcript frames = transcript();
    Transcript::Search search;
    std::uint32_t hits = 0;
    for (std::size_t at = 0; at < output.size();) {
      const std::string piece = output.substr(at, 1 + random() % 9);
      at += piece.size();
      frames.append(piece, static_cast<Millis>(at * 100));
      hits = frames.count("ready", search);
    }
    std::string joined;
    for (const auto& frame : frames.frames()) {
      ASSERT_TRUE(is_utf8(frame.data));
      joined += frame.data;
    }
    ASSERT_EQ(joined, expected);
    ASSERT_EQ(hits, 4U);
  }
}

TEST_F(TranscriptTest, DropsTheStartOfASecretThatALimitCut) {
  Transcript frames = transcript(10);
  frames.append("key hunt", 0);
  frames.append("er2 and more", 100);
  frames.append("x", 200);
  ASSERT_EQ(frames.frames().size(), 1U);
  EXPECT_EQ(frames.frames()[0].data, "key ");
  EXPECT_TRUE(frames.limit_hit());
}

}  // namespace
}  // namespace rea::capture
