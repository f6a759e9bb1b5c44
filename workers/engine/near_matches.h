#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace rea::engine {

// The few names that someone who typed a wrong one is most likely to have meant.
class NearMatches {
 public:
  explicit NearMatches(std::string_view typed);

  // `part` is what is compared. `name` must outlive this.
  void offer(std::string_view part, std::string_view name);
  [[nodiscard]] std::vector<std::string_view> best() const;

 private:
  std::string wanted_;
  std::set<std::tuple<std::size_t, std::size_t, std::string_view>> best_;  // distance, length, name
};

}  // namespace rea::engine
