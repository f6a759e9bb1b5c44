#pragma once

#include <type_traits>
#include <unordered_set>
#include <vector>

#include "ipc/program_diff.h"

namespace rea::engine {

template <class Element>
analysis::ListChange<Element> change_between(const std::vector<Element>& before,
                                             const std::vector<Element>& after) {
  using Key = std::conditional_t<std::is_same_v<Element, std::string>, std::string_view, Element>;
  const auto only_in = [](const std::vector<Element>& these, const std::vector<Element>& others) {
    std::unordered_set<Key> seen(others.begin(), others.end());
    std::vector<Element> result;
    for (const Element& element : these) {
      if (seen.insert(element).second) result.push_back(element);
    }
    return result;
  };
  return {only_in(after, before), only_in(before, after)};
}

}  // namespace rea::engine
