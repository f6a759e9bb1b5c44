#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "workers/session/diff/content_worker.h"
#include "workers/session/diff/package.h"
#include "workers/session/diff/pairing.h"

namespace rea::explain {

// The bytes of two packages' files, in sealed memory: first those that changed, then, as far as there is
// room, those that may lead to them. A file that both packages hold is fetched once.
class Contents {
 public:
  Contents(const Call& call, std::array<Package, 2>& packages, std::span<const EntryPair> pairs);
  // Every file of one package, the smallest first.
  Contents(const Call& call, Package& package);

  [[nodiscard]] std::optional<ByteRange> range_of(const ScannedEntry& entry) const;
  // Why there is no range, as a sentence. Empty if there is one.
  [[nodiscard]] std::string obstacle_to(const ScannedEntry& entry) const;
  // A file of its own, for an entry that has a range.
  [[nodiscard]] Fd file_of(const ScannedEntry& entry) const;

 private:
  struct Place {
    std::size_t side = 0;
    std::size_t index = 0;  // in that side's batch
  };

  std::array<FetchedBatch, 2> batches_;
  std::unordered_map<const ScannedEntry*, Place> places_;
};

}  // namespace rea::explain
