#include <gtest/gtest.h>

#include <random>

#include "workers/content/compare.h"
#include "workers/content/fragments.h"
#include "workers/content/noise.h"
#include "workers/edits/sequence_diff.h"

namespace rea::content {
namespace {

using Items = std::vector<std::string_view>;

Items patched(const Items& before, const Items& after, const EditScript& script) {
  Items result;
  std::uint32_t next = 0;
  for (const Edit& edit : script.edits) {
    result.insert(result.end(), before.begin() + next, before.begin() + edit.old_begin);
    EXPECT_EQ(result.size(), edit.new_begin);
    result.insert(result.end(), after.begin() + edit.new_begin, after.begin() + edit.new_end);
    next = edit.old_end;
  }
  result.insert(result.end(), before.begin() + next, before.end());
  return result;
}

TEST(SequenceDiff, EveryScriptTurnsTheOldIntoTheNewWhateverTheEffort) {
  std::mt19937 random(1);
  std::vector<std::string> words;
  for (int number = 0; number < 500; ++number) words.push_back(std::to_string(number));
  for (int round = 0; round < 400; ++round) {
    const std::size_t vocabulary = round % 2 == 0 ? 3 : words.size();
    Items before(random() % 700);
    for (auto& item : before) item = words[random() % vocabulary];
    Items after;
    for (std::string_view item : before) {
      if (random() % 9 == 0) after.push_back(words[random() % vocabulary]);
      if (random() % 9 != 0) after.push_back(item);
    }
    ASSERT_EQ(patched(before, after, diff_sequences(before, after, round % 3 == 0 ? 500 : 1'000'000)), after);
  }
}

TEST(SequenceDiff, SaysWhenItRanOutOfEffort) {
  const Items before{"a", "b", "a", "b", "c"};
  const Items after{"b", "a", "b", "a", "d"};
  EXPECT_TRUE(diff_sequences(before, after, 1).is_coarse);
  EXPECT_FALSE(diff_sequences(before, after, 1000).is_coarse);
}

TEST(Fragments, LoseNoByteAndStayWithinTheLineLimit) {
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    const std::string_view alphabet = round % 2 == 0 ? "ab;{},/*\"'`\\[] \xc3\xa9" : "aaaaaaa\x80";
    std::string text(random() % 5000, ' ');
    for (char& c : text) c = random() % 2000 == 0 ? '\n' : alphabet[random() % alphabet.size()];
    std::string joined;
    for (std::string_view piece : cut_into_fragments(text, LongLines::cut_at_tokens).pieces) {
      ASSERT_LT(piece.size(), max_line_bytes);
      joined += piece;
    }
    ASSERT_EQ(joined, text);
  }
}

TEST(NoiseProver, NoOtherByteMayDiffer) {
  const std::vector<VersionChange> versions{{"demo", "1.2.3", "1.10.0"}};
  const Renames renames;
  const NoiseProver prover("a.js", Role::code, versions, renames);
  const std::string before = "/* v1.2.3, built 2024-01-02 */ run(7, version='1.2.3');\n";
  const std::string after = "/* v1.10.0, built 2024-01-03 */ run(7, version='1.10.0');\n";
  EXPECT_EQ(prover.prove(before, after), (std::set{Noise::version, Noise::timestamp}));
  for (std::size_t at = 0; at < after.size(); ++at) {
    EXPECT_FALSE(prover.prove(before, std::string(after).replace(at, 1, "!"))) << at;
    EXPECT_FALSE(prover.prove(before, std::string(after).insert(at, "!"))) << at;
  }
}

TEST(Compare, RedealtShortNamesDoNotBuryAnEdit) {
  const auto bundle = [](char name, int special) {
    std::string text;
    for (int number = 0; number < 100; ++number) {
      text += "function task" + std::to_string(number) + "(" + name + "){return " + name +
              (number == special ? "-1}" : "+1}");
    }
    return text;
  };
  const Report edited = compare({.path = "a.js"}, bundle('a', -1), bundle('b', 50));
  EXPECT_EQ(edited.added_lines, 1U);
  EXPECT_TRUE(edited.caveats.contains(Caveat::by_function));

  const Report renamed = compare({.path = "a.js"}, bundle('a', -1), bundle('b', -1));
  EXPECT_TRUE(renamed.noise.empty());
  EXPECT_TRUE(renamed.caveats.contains(Caveat::same_but_for_names));
}

void put(std::string& bytes, std::size_t offset, std::uint32_t value) {
  for (int index = 0; index < 4; ++index) bytes[offset + index] = static_cast<char>(value >> 8 * index);
}

std::string big_endian(std::initializer_list<std::size_t> values) {
  std::string bytes;
  for (const std::size_t value : values) {
    for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(value >> shift);
  }
  return bytes;
}

// A header, a UUID, a __LINKEDIT segment and a signature of a code directory and entitlements.
std::string mach_o(char uuid, char code, std::string_view entitlement) {
  const std::string plist = "<plist><dict><key>" + std::string(entitlement) + "</key><true/></dict></plist>";
  const std::string directory = big_endian({0xfade0c02, 76, 0, 0, 44, 40, 0, 1, 256, 32 << 24}) +
                                std::string("id\0\0", 4) + std::string(32, uuid);
  const std::string signature = big_endian({0xfade0cc0, 0, 2, 0, 28, 5, 104}) + directory +
                                big_endian({0xfade7171, plist.size() + 8}) + plist;
  std::string file(256, '\0');
  for (const auto& [offset, value] : {std::pair<std::size_t, std::size_t>(0, 0xfeedfacf),
                                      {16, 3},
                                      {32, 0x1b},
                                      {36, 24},
                                      {56, 0x19},
                                      {60, 72},
                                      {116, 1},
                                      {128, 0x1d},
                                      {132, 16},
                                      {136, 256},
                                      {140, signature.size()}}) {
    put(file, offset, value);
  }
  file.replace(40, 16, 16, uuid).replace(64, 10, "__LINKEDIT")[200] = code;
  return file + signature;
}

TEST(Compare, AMachOSignatureIsNoiseUnlessItsEntitlementsOrTheCodeChange) {
  const std::string before = mach_o('1', 'c', "sandbox");
  EXPECT_EQ(compare({}, before, mach_o('2', 'c', "sandbox")).noise,
            (std::set{Noise::build_id, Noise::signature}));
  EXPECT_TRUE(compare({}, before, mach_o('2', 'd', "sandbox")).noise.empty());

  const Report report = compare({}, before, mach_o('2', 'c', "camera"));
  EXPECT_TRUE(report.noise.empty());
  ASSERT_EQ(report.observations.size(), 2U);
  EXPECT_EQ(report.observations[0].topic, Topic::entitlement_gained);
  EXPECT_EQ(report.observations[0].values, std::vector<std::string>{"camera"});
}

TEST(Compare, APeTimestampIsNoiseButNotTheByteBesideIt) {
  std::string before(512, '\0');
  before.replace(0, 2, "MZ").replace(0x80, 2, "PE");
  put(before, 0x3c, 0x80);
  std::string after = before;
  put(after, 0x88, 1'700'000'000);
  EXPECT_EQ(compare({}, before, after).noise, std::set{Noise::timestamp});
  after[0x8c] = 1;
  EXPECT_TRUE(compare({}, before, after).noise.empty());
}

}  // namespace
}  // namespace rea::content
