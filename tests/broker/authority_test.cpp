#include "broker/authority.h"

#include "policy/paths.h"
#include "tests/policy/site.h"

namespace rea::broker {
namespace {

namespace fs = std::filesystem;
using enum Capability;
using testing::ElementsAre;
using testing::HasSubstr;

class AuthorityTest : public testing::Test, public Site {
 protected:
  Permit permit(const Request& wanted, Authority::Caller caller = Authority::Caller::mcp_client) {
    return Authority(environment(), caller).authorize({&wanted, 1}).front();
  }
  Error refusal(const Request& wanted, Authority::Caller caller = Authority::Caller::mcp_client) {
    return error_of([&] { permit(wanted, caller); }).value_or(Error{.message = "allowed"});
  }
  std::string outcome_in(const char* working_directory, const Request& wanted) {
    const fs::path before = fs::current_path();
    fs::current_path(at(working_directory));
    const std::string outcome = reason(refusal(wanted));
    fs::current_path(before);
    return outcome;
  }
  static std::string reason(const Error& error) {
    const Detail* detail = error.detail("reason");
    return detail ? std::get<std::string>(*detail) : error.message;
  }
};

TEST(Paths, ContainmentGoesByWholeComponents) {
  EXPECT_TRUE(is_within("/a/b", "/a/b"));
  EXPECT_TRUE(is_within("/a/b/..x.json", "/a/b"));
  EXPECT_TRUE(is_within("/a", "/"));
  EXPECT_FALSE(is_within("/a/bc", "/a/b"));
  EXPECT_FALSE(is_within("/a", "/a/b"));
}

TEST(Paths, FoldWithoutReadingLinks) {
  EXPECT_EQ(absolute_path("/a//b/./c/../"), "/a/b");
  EXPECT_EQ(absolute_path("/../.."), "/");
  EXPECT_EQ(absolute_path("../x", "/a/b"), "/a/x");
  EXPECT_EQ(absolute_path("x", "/"), "/x");
}

TEST(Evaluator, GrantsNeverAddUp) {
  const Rules rules{.ceilings = {{evidence_read, {"/"}}},
                    .grants = {{"one", {evidence_read, {"/a"}}}, {"two", {evidence_read, {"/b"}}}}};
  EXPECT_EQ(evaluate(rules, {evidence_read, {"/b/x"}}, "", {}).grant_id, "two");
  const Decision both = evaluate(rules, {evidence_read, {"/b/x", "/a/x"}}, "", {});
  EXPECT_EQ(both.verdict, Verdict::grant_required);
  EXPECT_THAT(both.missing.roots, ElementsAre("/a/x", "/b/x"));
}

TEST(Evaluator, AGrantEndsAtItsExpiry) {
  const Instant end(std::chrono::hours(1));
  const Rules rules{.ceilings = {{evidence_read, {"/"}}},
                    .grants = {{.id = "g", .scope = {evidence_read, {"/a"}}, .expires_at = end}}};
  EXPECT_TRUE(evaluate(rules, {evidence_read, {"/a"}}, "", end - Instant::duration(1)).allowed());
  EXPECT_EQ(evaluate(rules, {evidence_read, {"/a"}}, "", end).verdict, Verdict::grant_expired);
}

TEST_F(AuthorityTest, ALinkSwappedInAfterTheDecisionReachesNothing) {
  set("REA_EVIDENCE_ROOTS_JSON", R"(["@/a"])");
  write("@/a/b/file", "inside");
  write("@/z/file", "outside");
  const Permit reading = permit(request(evidence_read, "@/a/b/file"));
  const Permit writing = permit(request(evidence_write, "@/a/b/new", PathMode::creatable));
  EXPECT_EQ(read_all(reading.open().get(), 100), "inside");
  EXPECT_EQ(writing.place().name, "new");

  fs::remove(at("@/a/b/file"));
  link("@/a/b/file", "@/z/file");
  EXPECT_THROW(static_cast<void>(reading.open()), Failure);

  fs::remove_all(at("@/a/b"));
  link("@/a/b", "@/z");
  EXPECT_THROW(static_cast<void>(reading.open()), Failure);
  EXPECT_THROW(static_cast<void>(writing.place()), Failure);
}

TEST_F(AuthorityTest, ALinkIsJudgedByWhereItLeads) {
  set("REA_EVIDENCE_ROOTS_JSON", R"(["@/a/"])");
  write("@/a/file", "");
  link("@/a/out", "@/z");
  link("@/z/in", "@/a/file");
  EXPECT_EQ(reason(refusal(request(evidence_write, "@/a/out/new", PathMode::creatable))),
            "outside_administrator_ceiling");
  EXPECT_EQ(permit(request(evidence_read, "@/z/in")).path(), at("@/a/file"));
  const Permit through_link = permit(request(evidence_write, "@/z/in", PathMode::creatable));
  EXPECT_EQ(reason(error_of([&] { static_cast<void>(through_link.place()); }).value()), "not-file");
}

TEST_F(AuthorityTest, ACompanionFolderIsNeverALink) {
  set("REA_TARGET_ROOTS_JSON", R"(["@/a"])");
  write("@/a/app.asar", "");
  const Permit target = permit(request(target_read, "@/a/app.asar"));
  EXPECT_FALSE(target.open_companion(".unpacked"));
  fs::create_directory(at("@/a/app.asar.unpacked"));
  EXPECT_TRUE(target.open_companion(".unpacked"));
  fs::remove(at("@/a/app.asar.unpacked"));
  link("@/a/app.asar.unpacked", "@/z");
  EXPECT_THROW(static_cast<void>(target.open_companion(".unpacked")), Failure);
}

TEST_F(AuthorityTest, AMissingPathIsADenialOutsideTheCeilingAndAPathFailureInside) {
  set("REA_EVIDENCE_ROOTS_JSON", R"(["@/a"])");
  set("REA_TARGET_ROOTS_JSON", R"(["@/a"])");
  EXPECT_EQ(refusal(request(evidence_read, "@/z/no/such")).code, ErrorCode::permission_required);
  EXPECT_EQ(reason(refusal(request(evidence_read, "@/a/none"))), "io");
  EXPECT_EQ(reason(refusal(request(evidence_write, "@/a/no/such", PathMode::creatable))), "io");
  EXPECT_EQ(refusal(request(target_read, "@/a/none")).code, ErrorCode::target_unavailable);
  EXPECT_EQ(refusal(request(target_read, "")).code, ErrorCode::invalid_request);
  EXPECT_EQ(refusal(request(target_read, std::string("@/a\0b", 5))).code, ErrorCode::invalid_request);
}

TEST_F(AuthorityTest, KernelViewsDevicesAndPipesAreNeverTargets) {
  set("REA_TARGET_ROOTS_JSON", R"(["/"])");
  ASSERT_EQ(mkfifo(at("@/pipe").c_str(), 0600), 0);
  link("@/link", "/proc/self/status");
  for (const char* path : {"/proc/self/status", "/proc", "/dev/null", "/dev", "@/pipe", "@/link"}) {
    EXPECT_EQ(refusal(request(target_read, path)).code, ErrorCode::target_unavailable) << path;
  }
}

TEST_F(AuthorityTest, OwnFilesAreOutOfReachWhateverTheRoots) {
  use_policy_file("evidence_roots = [\"/\"]\ntarget_roots = [\"/\"]");
  use_store();
  set("REA_AUDIT_LOG", "@/z/audit.jsonl");
  link("@/alias", "@/z");
  for (const char* path : {"@/policy.toml", "@/grants.json", "@/z/audit.jsonl", "@/alias/audit.jsonl.head",
                           "@/home/.rea/state/revocations.json"}) {
    EXPECT_EQ(reason(refusal(request(evidence_write, path, PathMode::creatable))), "protected_path") << path;
    EXPECT_EQ(reason(refusal(request(target_read, path))), "protected_path") << path;
  }
  EXPECT_EQ(reason(refusal(request(artifact_extract, "@/home/.rea", PathMode::creatable))), "protected_path");
  EXPECT_EQ(reason(refusal(request(evidence_write, "@/z/other.json", PathMode::creatable))), "allowed");

  fs::create_hard_link(at("@/policy.toml"), at("@/a/second-name"));
  EXPECT_THROW(static_cast<void>(permit(request(target_read, "@/a/second-name")).open()), Failure);
}

TEST_F(AuthorityTest, AnOwnFileCannotBePlantedAtTheEndOfADanglingLink) {
  set("REA_EVIDENCE_ROOTS_JSON", R"(["@"])");
  use_store();
  link("@/grants.json", "z/real.json");
  link("@/home/.rea", "@/a/moved");
  EXPECT_EQ(reason(refusal(request(evidence_write, "@/z/real.json", PathMode::creatable))), "protected_path");
  EXPECT_EQ(reason(refusal(request(artifact_extract, "@/a/moved", PathMode::creatable))), "protected_path");
}

TEST_F(AuthorityTest, AnAgentReadsOnlyItsDefaultReachWithoutAsking) {
  set("REA_INVESTIGATION_INPUT_ROOTS_JSON", R"(["@/a/b"])");
  write("@/a/opened", "");
  set("HOPPER_TARGET_PATH", "@/a/opened");
  fs::create_directory(at("@/home/keys"));
  link("@/z/out", "@/home/keys");
  const auto reads = [&](const char* path, const char* folder) {
    return outcome_in(folder, request(target_read, path));
  };
  for (const char* path : {"@/a/b/c", "@/a/opened", "/usr/bin/env", "/bin/sh"})
    EXPECT_EQ(reads(path, "/"), "allowed");
  EXPECT_EQ(reads("@/z", "@/z"), "allowed");
  EXPECT_EQ(reads("@/home/keys", "@/home/keys"), "allowed");
  for (const char* folder : {"/", "@", "@/home", "@/z"}) {
    for (const char* path : {"@/home/keys", "@/z/out", "@/a/bc", "/etc/passwd"}) {
      EXPECT_EQ(reads(path, folder), "grant_required") << path << " from " << folder;
    }
  }
  EXPECT_EQ(reason(refusal(request(target_read, "@/home/keys"), Authority::Caller::terminal)), "allowed");

  set("HOME", "/usr/share");
  EXPECT_EQ(reads("/usr/share", "/"), "grant_required");
}

TEST_F(AuthorityTest, AnAgentExtractsWithoutAskingOnlyIntoPlainFoldersBelowItsOwn) {
  for (const char* folder : {"@/z/.git", "@/home/.config", "@/home/work/.trees/one"})
    fs::create_directories(at(folder));
  link("@/z/plain", "@/z/.git");
  const auto extracts = [&](const char* path, const char* folder) {
    return outcome_in(folder, request(artifact_extract, path, PathMode::creatable));
  };
  EXPECT_EQ(extracts("@/z/out.d", "@/z"), "allowed");
  EXPECT_EQ(extracts("@/home/work/.trees/one/out", "@/home/work/.trees/one"), "allowed");
  for (const char* path : {"@/z/.ssh", "@/z/.git/hooks", "@/z/plain/hooks", "@/a/out", "/usr/out"}) {
    EXPECT_EQ(extracts(path, "@/z"), "grant_required") << path;
  }
  EXPECT_EQ(extracts("@/home/bin", "@/home"), "grant_required");
  EXPECT_EQ(extracts("@/home/.config/autostart", "@/home/.config"), "grant_required");

  set("REA_ARTIFACT_EXTRACT_ROOTS_JSON", R"(["@/z"])");
  EXPECT_EQ(extracts("@/z/.git/hooks", "/"), "allowed");
}

TEST_F(AuthorityTest, AnAgentIsShownNoContentFromAFolderThatHoldsAnOwnFile) {
  set("REA_AUDIT_LOG", "@/a/b/audit.jsonl");
  const auto content = [&](const char* path) {
    Request wanted = request(target_read, path);
    wanted.reveals_content = true;
    return outcome_in("@/a", wanted);
  };
  EXPECT_EQ(content("@/a/b/c"), "allowed");
  EXPECT_EQ(content("@/a/b"), "protected_path");
  EXPECT_EQ(content("@/a/b/audit.jsonl.1"), "protected_path");
}

TEST_F(AuthorityTest, TheTargetCeilingHoldsForVersionInputsToo) {
  set("REA_INVESTIGATION_INPUT_ROOTS_JSON", R"(["@"])");
  set("REA_TARGET_ROOTS_JSON", R"(["@/a"])");
  EXPECT_EQ(reason(refusal(request(investigation_input, "@/a/b"))), "allowed");
  EXPECT_THAT(refusal(request(investigation_input, "@/z")).remedy, HasSubstr("REA_TARGET_ROOTS_JSON"));
}

TEST_F(AuthorityTest, OnlyATerminalCanWaiveAGrant) {
  Request typed = request(evidence_read, "@/z");
  typed.typed_at_terminal = true;
  EXPECT_EQ(reason(refusal(typed, Authority::Caller::terminal)), "allowed");
  EXPECT_EQ(refusal(typed, Authority::Caller::mcp_client).code, ErrorCode::permission_required);
}

TEST_F(AuthorityTest, TheEnvironmentStaysTheMaximum) {
  set("REA_EVIDENCE_ROOTS_JSON", R"(["@/a/b", "@/z"])");
  set("REA_REFERENCE_ROOTS_JSON", R"(["@/a"])");
  set("REA_ANALYSIS_SNAPSHOT_ROOTS_JSON", R"(["@/a"])");
  set("REA_TARGET_ROOTS_JSON", R"(["@/a"])");
  set("REA_PROCESS_CAPTURE_ENABLED", "false");
  set("REA_ARTIFACT_NATIVE_MOUNT_ENABLED", "true");
  set("REA_REFERENCE_SECRET_PATTERNS_JSON", R"(["*.key"])");
  link("@/a/out", "@/z");
  use_policy_file(R"(
    evidence_roots = ["@/a"]
    reference_roots = ["a/b/", "@/a/out"]
    analysis_snapshot_roots = []
    investigation_input_roots = ["z"]
    process_capture_enabled = true
    artifact_native_mount_enabled = false
    artifact_integrity_continue_enabled = true
    reference_secret_patterns = ["*.pem"]
    mcp_toolset = "core")");
  const Configuration configuration(environment());
  const Settings& settings = *configuration.settings();
  const Rules rules{.ceilings = configuration.ceilings()};
  EXPECT_THAT(settings.evidence_roots, ElementsAre(at("@/a/b")));
  EXPECT_THAT(rules.ceiling(Capability::reference_read)->roots, ElementsAre(at("@/a/b")));
  EXPECT_THAT(rules.ceiling(Capability::snapshot_read)->roots, ElementsAre());
  EXPECT_THAT(settings.investigation_input_roots, ElementsAre(at("@/z")));
  EXPECT_THAT(rules.ceiling(Capability::target_read)->roots, ElementsAre(at("@/a")));
  EXPECT_FALSE(settings.process_capture_enabled);
  EXPECT_EQ(rules.ceiling(Capability::native_mount), nullptr);
  EXPECT_TRUE(settings.artifact_integrity_continue_enabled);
  EXPECT_THAT(settings.reference_secret_patterns, ElementsAre("*.pem", "*.key"));
  EXPECT_EQ(settings.mcp_toolset, McpToolset::core);
}

TEST_F(AuthorityTest, ACaptureMayUseOnlyTheVariablesThatBothPlacesAllow) {
  set("REA_PROCESS_CAPTURE_ENABLED", "true");
  set("REA_PROCESS_ALLOWED_ENV_JSON", R"(["A", "B"])");
  use_policy_file(R"(process_allowed_env = ["B", "C"])");
  const Rules rules{.ceilings = Configuration(environment()).ceilings()};
  EXPECT_THAT(rules.ceiling(Capability::process_capture)->environment_names, ElementsAre("B"));
}

TEST_F(AuthorityTest, MovingALinkDoesNotMoveTheEnvironmentsCeiling) {
  link("@/current", "@/a");
  set("REA_EVIDENCE_ROOTS_JSON", R"(["@/current"])");
  LivePolicy policy(environment(), true);
  fs::remove(at("@/current"));
  link("@/current", "@/z");
  ASSERT_TRUE(policy.reload().ceilings_reloaded);
  EXPECT_TRUE(allows(policy, request(evidence_read, "@/a")));
  EXPECT_FALSE(allows(policy, request(evidence_read, "@/z")));
}

TEST_F(AuthorityTest, AnAdministratorIsAllowedNothingUnderABrokenPolicyFile) {
  use_policy_file("target_roots = [");
  EXPECT_THROW(Authority(environment(), Authority::Caller::terminal), Failure);
  EXPECT_NO_THROW(Authority(environment(), Authority::Caller::administrator));
  EXPECT_EQ(refusal(request(target_read, "@/a"), Authority::Caller::administrator).code,
            ErrorCode::configuration_invalid);
}

}  // namespace
}  // namespace rea::broker
