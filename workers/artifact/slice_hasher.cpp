#include "workers/artifact/slice_hasher.h"

#include <fmt/core.h>

#include <algorithm>

#include "workers/artifact/formats.h"

namespace rea::artifact {

SliceHasher::SliceHasher(std::string_view head) {
  try {
    for (Slice& slice : read_slices(head)) parts_.emplace_back(std::move(slice));
  } catch (const Damage& damage) {
    fault_ = damage.what();
  }
}

void SliceHasher::update(std::string_view chunk) {
  constexpr std::size_t magic_size = 8;
  for (Part& part : parts_) {
    const std::uint64_t start = std::max(position_, part.slice.offset);
    const std::uint64_t end = std::min(position_ + chunk.size(), part.slice.offset + part.slice.size);
    if (start >= end) continue;
    const std::string_view bytes = chunk.substr(start - position_, end - start);
    part.hasher.update(bytes);
    part.head += bytes.substr(0, magic_size - part.head.size());
  }
  position_ += chunk.size();
}

std::vector<ScannedEntry> SliceHasher::finish(const std::string& prefix, std::string& limitation) {
  std::vector<ScannedEntry> slices;
  for (Part& part : parts_) {
    const Slice& slice = part.slice;
    if (slice.offset + slice.size > position_)
      fault_ = fmt::format("its {} slice ends past the end of the file", slice.name);
    slices.push_back({.path = prefix + slice.name,
                      .kind = EntryKind::slice,
                      .magic = magic_of(part.head),
                      .declared_size = slice.size,
                      .sha256 = part.hasher.finish(),
                      .size = slice.size});
  }
  if (fault_.empty()) return slices;
  limitation = fmt::format("The universal binary was hashed, but its slices were not: {}.", fault_);
  return {};
}

}  // namespace rea::artifact
