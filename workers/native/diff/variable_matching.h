#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "workers/native/binary_summary.h"

namespace rea::native {

// Which variable of the new build is which of the old. Each function whose code is equal votes for the pairs
// of addresses that it uses. A majority proves nothing, since most users may have been edited alike, so a
// pair must also have moved as its neighbours did.
class VariableMatching {
 public:
  enum class Identity : std::uint8_t { same, unknown, other };

  VariableMatching(const BinarySummary& before, const BinarySummary& after);

  void vote(Address before, Address after);
  // Once, after the last vote.
  void count_votes();

  [[nodiscard]] Identity identity_of(Address before, Address after) const;
  // Where a variable certainly went, if that is known.
  [[nodiscard]] std::optional<Address> counterpart_of(Address before) const;
  // The worst over two lists of one length.
  [[nodiscard]] Identity identity_of(std::span<const Address> before, std::span<const Address> after) const;

 private:
  enum class Fit : std::uint8_t { none, between_neighbours, like_a_neighbour };
  // The order of landmarks at one address.
  enum class Place : std::uint8_t { section_end, section_start, variable };

  struct Pair {
    std::uint32_t votes = 0;
    Fit fit = Fit::none;
    Identity identity = Identity::unknown;
  };

  [[nodiscard]] Fit fit_of(Address before, Address after) const;

  std::map<std::pair<Address, Address>, Pair> pairs_;
  // Where the ends of sections went, and the variables that nobody disputes.
  std::map<std::pair<Address, Place>, Address> landmarks_;
};

}  // namespace rea::native
