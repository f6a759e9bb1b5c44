#include "workers/native/diff/program_changes.h"

#include <capnp/message.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "workers/engine/diff_pages.h"
#include "workers/engine/function_ranking.h"
#include "workers/native/diff/function_changes.h"

namespace rea::native {
namespace {

using analysis::FunctionChange;
using analysis::ProgramDiff;

ProgramDiff compare_programs(const BinarySummary& before, const BinarySummary& after,
                             const analysis::ComparisonQuery& query = {}) {
  ProgramDiff diff = compare_outlines(before, after);
  add_function_changes(diff, before, after);
  engine::rank_functions(diff, query);
  return diff;
}

// Nameless functions that call one another at random. `base` shifts every address.
BinarySummary random_program(unsigned seed, Address base) {
  constexpr unsigned count = 200;
  std::mt19937 random(seed);
  BinarySummary summary;
  for (unsigned index = 0; index < count; ++index) {
    FunctionSummary function{.address = base + 64 * index,
                             .instruction_count = static_cast<std::uint32_t>(10 + random() % 200),
                             .hash = sha256(std::to_string(index))};
    for (unsigned call = 0; call < 3; ++call)
      function.callees.push_back(base + 64 * ((index + 1 + call * 60 + random() % 60) % count));
    summary.functions.push_back(function);
  }
  return summary;
}

// Links the functions in another order, and returns where each went.
std::map<Address, Address> reorder(BinarySummary& program, std::mt19937& random) {
  std::shuffle(program.functions.begin(), program.functions.end(), random);
  std::map<Address, Address> moved;
  for (FunctionSummary& function : program.functions) {
    const Address place = 0x20000 + 64 * moved.size();
    moved[function.address] = place;
    function.address = place;
  }
  for (FunctionSummary& function : program.functions) {
    for (Address& callee : function.callees) callee = moved.at(callee);
  }
  return moved;
}

TEST(Programs, OnlyEditedFunctionsChangeHoweverTheOthersMove) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    const BinarySummary before = random_program(seed, 0x1000);
    BinarySummary after = random_program(seed, 0x9000);
    std::set<Address> edited;
    while (edited.size() < 8) {
      auto& function = after.functions[random() % after.functions.size()];
      function.hash = sha256("edited" + std::to_string(function.address));
      function.instruction_count += 5;
      edited.insert(function.address);
    }
    const std::map<Address, Address> moved = reorder(after, random);

    const ProgramDiff diff = compare_programs(before, after);
    ASSERT_EQ(diff.functions.size(), edited.size()) << seed;
    ASSERT_EQ(diff.totals.changed, edited.size()) << seed;
    for (const FunctionChange& change : diff.functions) {
      ASSERT_TRUE(change.old_address && change.new_address) << seed;
      EXPECT_TRUE(edited.contains(*change.old_address + 0x8000));
      EXPECT_EQ(*change.new_address, moved.at(*change.old_address + 0x8000));
    }
  }
}

TEST(Programs, FunctionsPastTheLimitAreCountedAndFoundByName) {
  const ProgramDiff diff =
      compare_programs({}, random_program(1, 0x1000), {.most_functions = 3, .wanted_function = "sub_3000"});
  EXPECT_EQ(diff.totals.added, 200U);
  ASSERT_EQ(diff.functions.size(), 4U);
  EXPECT_EQ(diff.functions.back().new_address, 0x3000U);
}

TEST(Pages, AreBoundedByBytesAndCarryATextOnce) {
  const analysis::SharedText common(std::string(20'000, 'c'));
  ProgramDiff diff;
  for (char letter = 'd'; letter < 'i'; ++letter)
    diff.strings.gained.emplace_back(2 * analysis::diff_page_bytes, letter);
  diff.strings.gained.emplace_back(common.view());
  diff.functions.assign(30'000, {.name = common, .new_address = 1, .strings = {.gained = {common}}});
  engine::DiffPages pages(std::move(diff));

  std::size_t texts = 0;
  std::size_t functions = 0;
  std::size_t entries = 0;
  std::uint64_t next = 0;
  do {
    capnp::MallocMessageBuilder message;
    auto page = message.initRoot<wire::code::DiffPage>();
    next = pages.write(page, next);
    EXPECT_LT(page.totalSize().wordCount * sizeof(capnp::word), 2 * analysis::diff_page_bytes + 1024);
    texts += page.getTexts().size();
    functions += page.getFunctions().size();
    entries += page.getEntries().size();
  } while (next != 0);
  EXPECT_EQ(texts, 7U);  // with the empty one
  EXPECT_EQ(functions, 30'000U);
  EXPECT_EQ(entries, 30'006U);
}

}  // namespace
}  // namespace rea::native
