#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "ipc/analysis.h"

// Lookups in vectors that are kept in order of an address member.
namespace rea::native {

template <class Element>
void sort_distinct(std::vector<Element>& elements) {
  std::sort(elements.begin(), elements.end());
  elements.erase(std::unique(elements.begin(), elements.end()), elements.end());
}

template <class Element, class Key>
const Element* last_at_or_before(const std::vector<Element>& elements, analysis::Address address, Key key) {
  const auto after = std::partition_point(elements.begin(), elements.end(),
                                          [&](const Element& element) { return element.*key <= address; });
  return after == elements.begin() ? nullptr : &*std::prev(after);
}

// Those in [start, end).
template <class Element, class Key>
std::span<const Element> all_within(const std::vector<Element>& elements, analysis::Address start,
                                    analysis::Address end, Key key) {
  const auto first = std::partition_point(elements.begin(), elements.end(),
                                          [&](const Element& element) { return element.*key < start; });
  return {first, std::partition_point(first, elements.end(),
                                      [&](const Element& element) { return element.*key < end; })};
}

template <class Element, class Key>
const Element* first_at(const std::vector<Element>& elements, analysis::Address address, Key key) {
  const auto found = std::ranges::lower_bound(elements, address, {}, key);
  return found != elements.end() && std::invoke(key, *found) == address ? &*found : nullptr;
}

// The least of `addresses` above `address`, or the greatest address there is.
inline analysis::Address next_after(std::span<const analysis::Address> addresses, analysis::Address address) {
  const auto next = std::upper_bound(addresses.begin(), addresses.end(), address);
  return next != addresses.end() ? *next : ~analysis::Address{0};
}

}  // namespace rea::native
