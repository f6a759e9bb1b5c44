#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/artifact.h"
#include "workers/artifact/readers/universal.h"

namespace rea::artifact {

// Hashes the slices of a universal binary as the whole file streams past, so that it need not be kept.
class SliceHasher {
 public:
  explicit SliceHasher(std::string_view head);

  void update(std::string_view chunk);

  // One entry for each slice, under `prefix`. If the header is wrong, none, and `limitation` says why.
  std::vector<ScannedEntry> finish(const std::string& prefix, std::string& limitation);

 private:
  struct Part {
    explicit Part(Slice described) : slice(std::move(described)) {}

    Slice slice;
    Sha256 hasher;
    std::string head;
  };

  std::deque<Part> parts_;
  std::string fault_;
  std::uint64_t position_ = 0;
};

}  // namespace rea::artifact
