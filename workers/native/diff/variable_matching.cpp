#include "workers/native/diff/variable_matching.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace rea::native {

VariableMatching::VariableMatching(const BinarySummary& before, const BinarySummary& after) {
  std::unordered_map<std::string_view, const SectionSummary*> old_sections;
  for (const SectionSummary& section : before.sections) old_sections.emplace(section.name, &section);
  for (const SectionSummary& section : after.sections) {
    const auto old = old_sections.find(section.name);
    if (old == old_sections.end() || section.end == 0 || old->second->end == 0) continue;
    landmarks_[{old->second->start, Place::section_start}] = section.start;
    landmarks_[{old->second->end, Place::section_end}] = section.end;
  }
}

void VariableMatching::vote(Address before, Address after) {
  ++pairs_[{before, after}].votes;
}

void VariableMatching::count_votes() {
  using Rivals = std::vector<const Pair*>;
  std::unordered_map<Address, Rivals> by_old;
  std::unordered_map<Address, Rivals> by_new;
  for (const auto& [addresses, pair] : pairs_) {
    by_old[addresses.first].push_back(&pair);
    by_new[addresses.second].push_back(&pair);
  }
  for (const auto& [addresses, pair] : pairs_) {
    if (by_old[addresses.first].size() + by_new[addresses.second].size() == 2)
      landmarks_[{addresses.first, Place::variable}] = addresses.second;
  }
  for (auto& [addresses, pair] : pairs_) pair.fit = fit_of(addresses.first, addresses.second);

  const auto strength = [](const Pair* pair) { return std::pair(pair->fit, pair->votes); };
  for (auto* side : {&by_old, &by_new}) {
    for (auto& [address, rivals] : *side) std::ranges::sort(rivals, std::greater(), strength);
  }
  for (auto& [addresses, pair] : pairs_) {
    pair.identity = pair.fit == Fit::none ? Identity::unknown : Identity::same;
    for (const Rivals* rivals : {&by_old[addresses.first], &by_new[addresses.second]}) {
      if (rivals->size() == 1) continue;
      const Pair* rival = (*rivals)[rivals->front() == &pair ? 1 : 0];
      if (strength(rival) < strength(&pair)) continue;
      const bool is_refuted = pair.fit == Fit::none && rival->fit == Fit::like_a_neighbour;
      pair.identity = std::max(pair.identity, is_refuted ? Identity::other : Identity::unknown);
    }
  }
}

VariableMatching::Fit VariableMatching::fit_of(Address before, Address after) const {
  const auto first = landmarks_.lower_bound({before, Place::variable});
  const auto above = landmarks_.upper_bound({before, Place::variable});
  if (first == landmarks_.begin() || above == landmarks_.end()) return Fit::none;
  const auto below = std::prev(first);
  // It has changed places with a neighbour.
  if (after < below->second || after > above->second) return Fit::none;
  const auto shift = static_cast<std::int64_t>(after - before);
  const auto [least, most] = std::minmax({static_cast<std::int64_t>(below->second - below->first.first),
                                          static_cast<std::int64_t>(above->second - above->first.first)});
  if (shift == least || shift == most) return Fit::like_a_neighbour;
  return least < shift && shift < most ? Fit::between_neighbours : Fit::none;
}

VariableMatching::Identity VariableMatching::identity_of(Address before, Address after) const {
  const auto found = pairs_.find({before, after});
  return found != pairs_.end() ? found->second.identity : Identity::unknown;
}

std::optional<Address> VariableMatching::counterpart_of(Address before) const {
  for (auto pair = pairs_.lower_bound({before, 0}); pair != pairs_.end() && pair->first.first == before;
       ++pair) {
    if (pair->second.identity == Identity::same) return pair->first.second;
  }
  return std::nullopt;
}

VariableMatching::Identity VariableMatching::identity_of(std::span<const Address> before,
                                                         std::span<const Address> after) const {
  Identity worst = Identity::same;
  for (std::size_t at = 0; at < before.size(); ++at)
    worst = std::max(worst, identity_of(before[at], after[at]));
  return worst;
}

}  // namespace rea::native
