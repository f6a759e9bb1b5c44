#include "workers/native/code/shared_scans.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/workers/native/compile.h"
#include "tests/workers/native/findings.h"

namespace rea::native {
namespace {

// A table of offsets, a table of pointers, and one that is found only if `abort` returns. A table that ends
// its section is never shared, so something follows each.
constexpr std::string_view source = R"(
  int puts(const char*);
  void abort(void);
  static volatile int counter;
  int switches(int x) {
    switch (x) {
      case 0: return counter + 1; case 1: return puts("a") * 3; case 2: return counter - 7;
      case 3: return counter * 5; case 4: return puts("b") ^ 9; case 5: return counter / 7;
    }
    return 0;
  }
  int threads(long x) {
    static const void* const places[] = {&&one, &&two, &&three};
    goto *places[x];
    one: return counter + 11;
    two: return puts("c") + 1;
    three: return counter * 13;
  }
  int loops(const int* next) {
    for (;;) {
      abort();
      switch (*next++) {
        case 0: counter += 1; break; case 1: puts("e"); break; case 2: counter -= 7; break;
        case 3: counter *= 5; break; case 4: return 99;
      }
    }
  }
  const char* const after_the_pointers[] = {"d"};
  const long after_the_offsets[] = {1, 2, 3, 4, 5};)";

// The second build is analysed after the first, so it takes every scan that is on offer.
struct Pair {
  Pair(std::string_view first_bytes, std::string_view second_bytes)
      : first(first_bytes), second(second_bytes) {
    const auto shared = SharedScans::between(first.image(), second.image());
    analyze(first, Skeletons::keep, shared.get());
    analyze(second, Skeletons::keep, shared.get());
  }

  [[nodiscard]] std::size_t skeletons_in_common() const {
    return std::ranges::count_if(second.code().skeletons, [&](const auto& kept) {
      return std::ranges::find(first.code().skeletons, kept) != first.code().skeletons.end();
    });
  }

  Program first;
  Program second;
};

void expect_as_if_alone(std::string_view first, std::string_view second) {
  Program alone(second);
  analyze(alone, Skeletons::keep);
  EXPECT_EQ(all_that_was_found(Pair(first, second).second), all_that_was_found(alone));
}

class Sharing : public testing::TestWithParam<const char*> {};

TEST_P(Sharing, OnlyTheChangedFunctionIsScannedTwice) {
  const std::string bytes = compile(source, GetParam());
  std::string edited(source);
  edited.replace(edited.find("99"), 2, "98");
  EXPECT_EQ(Pair(bytes, bytes).skeletons_in_common(), 3U);
  EXPECT_EQ(Pair(bytes, compile(edited, GetParam())).skeletons_in_common(), 2U);
}

TEST_P(Sharing, NoChangeOfOneByteIsHidden) {
  const std::string bytes = compile(source, GetParam(), "-s");
  const Program intact(bytes);
  std::mt19937 random(1);
  for (const char* name : {".text", ".rodata", ".rela.dyn", ".dynstr"}) {
    const Section& section = *intact.image().section_named(name);
    for (std::size_t at = 0; at < section.bytes.size(); ++at) {
      SCOPED_TRACE(fmt::format("{} + {}", name, at));
      std::string edited = bytes;
      char& byte = edited[section.file_offset + at];
      byte = static_cast<char>(byte ^ 1 << random() % 8);
      // Both ways, since an edit can also mend a table that the first scan gave up on.
      expect_as_if_alone(bytes, edited);
      expect_as_if_alone(edited, bytes);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Machines, Sharing, testing::Values("x86_64-linux-gnu", "aarch64-linux-gnu"));

}  // namespace
}  // namespace rea::native
