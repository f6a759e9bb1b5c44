// The content worker's survey. An input is paths and contents in turn, parted by 0x1e. A content that
// starts with "->" is a link's target.

#include <cassert>
#include <cstdint>
#include <vector>

#include "tests/fuzz/input_parts.h"
#include "workers/content/reach/survey.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rea::content;
  rea::InputParts input(data, size);
  std::vector<PackageFile> files;
  while (!input.rest.empty()) {
    PackageFile& file = files.emplace_back();
    file.entry = {.path = std::string(input.take()), .is_new = true};
    file.bytes = input.take();
    if (file.bytes->starts_with("->")) file.entry.link_target = file.bytes->substr(2);
  }
  const Survey found = survey(files);

  // What the broker would reject a worker for.
  assert(found.uses.size() == files.size());
  for (const Use& use : found.uses) assert(use.via.value_or(0) < files.size());
  return 0;
}
