#include "workers/engine/near_matches.h"

#include <algorithm>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"

namespace rea::engine {

NearMatches::NearMatches(std::string_view typed) : wanted_(ascii_lower(typed.substr(0, 128))) {}

void NearMatches::offer(std::string_view part, std::string_view name) {
  constexpr std::size_t most = 5;
  const std::size_t tolerance = 1 + std::min<std::size_t>(wanted_.size() / 5, 2);
  const std::string candidate = ascii_lower(part);
  const bool is_alike_in_size =
      candidate.size() + tolerance >= wanted_.size() && candidate.size() <= wanted_.size() + tolerance;
  std::size_t distance = is_alike_in_size ? edit_distance(wanted_, candidate) : tolerance + 1;
  if (distance > tolerance) {
    if (wanted_.size() < 3 || candidate.find(wanted_) == std::string::npos) return;
    distance = tolerance + 1;
  }
  best_.emplace(distance, name.size(), name);
  if (best_.size() > most) best_.erase(std::prev(best_.end()));
}

std::vector<std::string_view> NearMatches::best() const {
  std::vector<std::string_view> names;
  for (const auto& [distance, size, name] : best_) names.push_back(name);
  return names;
}

}  // namespace rea::engine
