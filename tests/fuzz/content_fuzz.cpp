// The content worker's comparison and profile. An input is a path, the old bytes and the new, parted by 0x1e.

#include <algorithm>
#include <cassert>
#include <cstdint>

#include "workers/content/compare.h"
#include "workers/content/profile/profile.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rea::content;
  std::string_view rest(reinterpret_cast<const char*>(data), size);
  const auto take = [&rest] {
    std::string part(rest.substr(0, rest.find('\x1e')));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    return part;
  };
  const Question question{.path = take(), .versions = {{"demo", "1.2.3", "1.2.4"}}};
  std::string before = take();
  const Report report = compare(question, std::move(before), std::string(rest));

  // What the broker would reject a worker for.
  assert(report.hunks.size() <= report.hunk_count);
  for (const Hunk& hunk : report.hunks) {
    assert(!hunk.lines.empty());
    for (const std::string& line : hunk.lines) assert(!line.empty() && line.size() <= max_line_bytes);
  }
  for (const Trigger runs : {Trigger::none, Trigger::installation}) {
    const Profile profile = profile_of({.path = question.path, .use = {.runs = runs}}, rest, 3);
    assert(profile.gist.size() <= max_line_bytes);
    for (const Sign& sign : profile.signs) assert(sign.text.size() <= max_line_bytes);
  }
  return 0;
}
