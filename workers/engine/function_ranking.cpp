#include "workers/engine/function_ranking.h"

#include <algorithm>
#include <tuple>

#include "ipc/edit_kind.h"

namespace rea::engine {
namespace {

using analysis::FunctionChange;

constexpr std::size_t most_lines_kept = 60;
constexpr std::size_t hunk_bytes_per_function = 512;

// One function with other offsets may have been using the wrong field. Many mean that a record has grown.
void weigh_other_offsets(std::vector<FunctionChange>& functions) {
  const auto has_other_offsets = [](const FunctionChange& function) {
    return function.appraisal.kind == content::EditKind::changes_offsets;
  };
  if (std::ranges::count_if(functions, has_other_offsets) > 2) return;
  for (FunctionChange& function : functions) {
    if (has_other_offsets(function)) function.appraisal.weight += 30;
  }
}

// Returns the bytes that are left.
std::size_t keep_best_hunks(FunctionChange& function, std::size_t bytes) {
  std::vector<content::Hunk>& hunks = function.hunks;
  std::ranges::stable_sort(hunks, std::greater(),
                           [](const content::Hunk& hunk) { return hunk.appraisal.weight; });
  if (bytes == 0 || function.seems_rebuilt()) hunks.clear();
  for (content::Hunk& hunk : hunks) {
    const std::size_t kept = std::min(hunk.lines.size(), hunk.focus + most_lines_kept);
    hunk.omitted_lines += static_cast<std::uint32_t>(hunk.lines.size() - kept);
    hunk.lines.resize(kept);
    for (const std::string& line : hunk.lines) bytes -= std::min(bytes, line.size());
  }
  return bytes;
}

}  // namespace

void rank_functions(analysis::ProgramDiff& diff, const analysis::ComparisonQuery& query) {
  std::vector<FunctionChange>& functions = diff.functions;
  for (const FunctionChange& function : functions) diff.totals.count(function);
  weigh_other_offsets(functions);
  std::ranges::stable_sort(functions, {}, [](const FunctionChange& function) {
    return std::tuple(function.cause == FunctionChange::Cause::unknown, function.seems_rebuilt(),
                      -function.appraisal.weight);
  });
  const auto is_unwanted = [&](const FunctionChange& function) {
    return !function.answers_to(query.wanted_function);
  };
  if (functions.size() > query.most_functions)
    functions.erase(std::remove_if(functions.begin() + query.most_functions, functions.end(), is_unwanted),
                    functions.end());
  std::size_t bytes =
      std::clamp<std::size_t>(hunk_bytes_per_function * query.most_functions, 32 << 10, 2 << 20);
  for (FunctionChange& function : functions) {
    if (is_unwanted(function)) bytes = keep_best_hunks(function, bytes);
  }
}

}  // namespace rea::engine
