#include <gtest/gtest.h>

#include "ipc/path_glob.h"
#include "workers/session/packages/reply_rules.h"

namespace rea {
namespace {

TEST(PathGlob, MatchesAsDocumented) {
  struct Case {
    const char* pattern;
    const char* matching;
    const char* other;
  };
  for (const auto& [pattern, matching, other] : std::initializer_list<Case>{
           {"*.js", "lib/deep/.a.js", "lib/a.json"},
           {"./*.js", "a.js", "lib/a.js"},
           {"lib/*", "lib/a", "lib/deep/a"},
           {"lib/**", "lib/deep/a", "library/a"},
           {"lib/", "lib/deep/a", "src/lib/a"},
           {"a/**/z", "a/z", "a/b/zz"},
           {"**/b/**/*.so", "b/x/b/y/c.so", "bb/c.so"},
           {"caf?", "café", "caféé"},
           {"cafe\u0301", "café", "cafe"},
           {"[a-c][!0-9]", "bx", "b1"},
           {"[]x]", "]", "y"},
           {"*.{so,no{de,pe}}", "a.node", "a.no"},
           {"\\[id\\].js", "[id].js", "i.js"},
           {"[id", "[id", "i"},
           {"README", "docs/README", "readme"},
       }) {
    EXPECT_TRUE(PathGlob(pattern).matches(matching)) << pattern;
    EXPECT_FALSE(PathGlob(pattern).matches(other)) << pattern;
  }
}

TEST(PathGlob, NoPatternTakesExponentialWork) {
  std::string stars;
  std::string groups;
  for (int count = 0; count < 40; ++count) {
    stars += "*a";
    groups += "{a,b}";
  }
  EXPECT_FALSE(PathGlob(stars + "b").matches(std::string(4000, 'a')));
  EXPECT_THROW(PathGlob{groups}, Failure);
}

Scan valid_scan() {
  return {.format = "zip",
          .sha256 = sha256("root"),
          .entries = {{.path = "a.zip", .expanded = true, .sha256 = sha256("a")},
                      {.path = "a.zip/b", .container = 0, .sha256 = sha256("b")}}};
}

bool is_accepted(const Scan& scan) {
  for (const ScannedEntry& entry : scan.entries) {
    if (fault_in(entry, ScanLimits{})) return false;
  }
  return !fault_in(scan, ScanOptions{}, false);
}

TEST(ReplyRules, RefuseEveryPathThatIsNotPlainlyInside) {
  ASSERT_TRUE(is_accepted(valid_scan()));
  for (const std::string& path : std::initializer_list<std::string>{"",
                                                                    ".",
                                                                    "/etc",
                                                                    "../x",
                                                                    "a/../b",
                                                                    "a//b",
                                                                    "a/",
                                                                    "\xff",
                                                                    {"a\0b", 3},
                                                                    std::string(5000, 'x'),
                                                                    "a.zip"}) {
    Scan scan = valid_scan();
    scan.entries.push_back({.path = path, .sha256 = sha256("")});
    EXPECT_FALSE(is_accepted(scan)) << path;
  }
}

TEST(ReplyRules, RefuseAScanThatContradictsItself) {
  int number = 0;
  for (const auto spoil : std::initializer_list<void (*)(Scan&)>{
           [](Scan& scan) { scan.format = "directory"; },
           [](Scan& scan) { scan.format = ""; },
           [](Scan& scan) { scan.sha256.reset(); },
           [](Scan& scan) { scan.limitations = {"\xff"}; },
           [](Scan& scan) { scan.entries[0].expanded = false; },
           [](Scan& scan) { scan.entries[1].container = 1; },
           [](Scan& scan) { scan.entries[1].path = "a.zipper/b"; },
           [](Scan& scan) { scan.entries[1].sha256.reset(); },
           [](Scan& scan) { scan.entries[1].kind = EntryKind::symlink; },
           [](Scan& scan) { scan.entries[1].mode = 0100644; },
           [](Scan& scan) { scan.entries[1].contradiction.emplace(); },
       }) {
    Scan scan = valid_scan();
    spoil(scan);
    EXPECT_FALSE(is_accepted(scan)) << "case " << number;
    ++number;
  }
}

TEST(ReplyRules, HoldAFetchToItsRangeAndABundleToItsFolder) {
  const WantedEntry wanted{.path = "a", .offset = 8, .length = 4};
  EXPECT_FALSE(fault_in(FetchedEntry{.full_size = 10, .length = 2}, wanted, 100));
  EXPECT_TRUE(fault_in(FetchedEntry{.full_size = 10, .length = 4}, wanted, 100));
  EXPECT_TRUE(
      fault_in(FetchedEntry{.full_size = 10, .position = ~std::uint64_t{0}, .length = 2}, wanted, 100));

  TargetIdentity bundle{
      .executable = "Contents/MacOS/App", .format = "mach-o", .kind = "executable", .sha256 = Digest{}};
  EXPECT_FALSE(fault_in(bundle, true));
  bundle.executable = "Contents/MacOS/../../../secret";
  EXPECT_TRUE(fault_in(bundle, true));
}

// Holds `granted/{file,pipe,door -> ..}` and, beside it, `secret`.
}  // namespace
}  // namespace rea
