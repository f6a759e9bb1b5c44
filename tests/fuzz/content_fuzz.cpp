// The content worker's comparison and profile. An input is a path, the old bytes and the new, parted by 0x1e.

#include <cassert>
#include <cstdint>

#include "ipc/error.h"
#include "tests/fuzz/input_parts.h"
#include "workers/content/compare.h"
#include "workers/content/profile/profile.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace rea::content;
  rea::InputParts input(data, size);
  const Question question{.path = std::string(input.take()), .versions = {{"demo", "1.2.3", "1.2.4"}}};
  std::string before(input.take());
  const Report report = compare(question, std::move(before), std::string(input.rest));

  // What the broker would reject a worker for.
  assert(report.hunks.size() <= report.hunk_count);
  for (const Hunk& hunk : report.hunks) {
    assert(!hunk.lines.empty());
    for (const std::string& line : hunk.lines) assert(!line.empty() && line.size() <= max_line_bytes);
  }
  for (const Trigger runs : {Trigger::none, Trigger::installation}) {
    const Profile profile = profile_of({.path = question.path, .use = {.runs = runs}}, input.rest, 3);
    assert(profile.gist.size() <= max_line_bytes);
    for (const Sign& sign : profile.signs) assert(sign.text.size() <= max_line_bytes);
  }
  return 0;
} catch (const rea::Failure&) {
  return 0;  // a refusal, as of a property list that is nested too deep
}
