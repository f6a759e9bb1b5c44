#include "workers/session/diff/function_excerpt.h"

#include <algorithm>

namespace rea::explain {
namespace {

constexpr std::size_t most_excerpted_functions = 16;
constexpr std::size_t most_hunks_of_function = 6;
constexpr std::size_t most_bytes_of_hunk = 560;
constexpr std::size_t usual_bytes_of_function = 150;

// Below this, a hunk is most often what the compiler made of an edit nearby.
constexpr int least_weight_of_further_hunk = 25;

struct HunkChoice {
  std::size_t function = 0;
  const content::Hunk* hunk = nullptr;
  int priority = 0;
};

bool is_edited(const FunctionChange& function) {
  return !function.seems_rebuilt() && function.cause != FunctionChange::Cause::unknown;
}

// A function's best hunk has the function's own place in the order. Its others must earn theirs.
std::vector<HunkChoice> hunks_by_priority(std::span<const FunctionChange> functions) {
  std::vector<HunkChoice> choices;
  int ceiling = 0;
  for (std::size_t index = functions.size(); index-- > 0;) {
    const FunctionChange& function = functions[index];
    ceiling = std::max<int>(ceiling, function.appraisal.weight) + 1;
    for (const content::Hunk& hunk :
         std::span(function.hunks).first(std::min(function.hunks.size(), most_hunks_of_function))) {
      if (&hunk != function.hunks.data() && hunk.appraisal.weight < least_weight_of_further_hunk) break;
      const int own = hunk.appraisal.weight * (function.is_in_changelog ? 6 : 3) / 4;
      choices.push_back(
          {index, &hunk, &hunk == function.hunks.data() ? ceiling : std::min(own, ceiling - 1)});
    }
  }
  std::ranges::stable_sort(choices, std::greater(), &HunkChoice::priority);
  return choices;
}

}  // namespace

std::vector<Detail> excerpt_of_functions(std::span<const FunctionChange> functions, std::size_t max_bytes) {
  // The others are counted in the summary.
  const auto edited =
      static_cast<std::size_t>(std::ranges::find_if_not(functions, is_edited) - functions.begin());
  functions = functions.first(
      std::min(edited > 0 ? edited : std::min<std::size_t>(functions.size(), 4), most_excerpted_functions));

  std::vector<std::vector<Detail>> hunks(functions.size());
  const std::size_t for_names = std::min(functions.size() * usual_bytes_of_function, max_bytes * 2 / 5);
  std::size_t used = 0;
  for (const auto& [function, hunk, priority] : hunks_by_priority(functions)) {
    const std::size_t room = max_bytes - for_names - used;
    Detail detail = brief_hunk_detail(functions[function], *hunk, std::min(room, most_bytes_of_hunk));
    if (detail.json.text().size() > room) break;
    used += detail.json.text().size();
    hunks[function].push_back(std::move(detail));
  }

  std::vector<Detail> details;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    Detail detail = brief_function_detail(functions[index], hunks[index].size());
    used += detail.json.text().size() + 1 + hunks[index].size();
    if (used > max_bytes && hunks[index].empty() && index > 0) break;
    details.push_back(std::move(detail));
    std::ranges::move(hunks[index], std::back_inserter(details));
  }
  return details;
}

}  // namespace rea::explain
