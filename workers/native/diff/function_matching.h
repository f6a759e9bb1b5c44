#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "workers/engine/text_table.h"
#include "workers/native/binary_summary.h"

namespace rea::native {

using engine::TextId;
using engine::TextTable;

inline constexpr std::uint32_t no_function = UINT32_MAX;

// The functions of one build, numbered in address order.
struct CallGraph {
  // `summaries` must outlive the graph. Graphs that are compared share one table.
  CallGraph(std::span<const FunctionSummary> summaries, TextTable& texts);

  // no_function if none starts there.
  [[nodiscard]] std::uint32_t number_of(Address address) const;

  std::span<const FunctionSummary> functions;
  std::vector<std::vector<std::uint32_t>> callees;  // in order of first use; no_function if unlisted
  std::vector<std::vector<std::uint32_t>> callers;
  std::vector<TextId> names;
  std::vector<std::vector<TextId>> imports;
  std::vector<std::vector<TextId>> strings;
};

struct FunctionMatching {
  std::vector<std::uint32_t> new_of;  // for each old function, or no_function
  std::vector<std::uint32_t> old_of;
};

// From the surest sign to the weakest: names, address-independent hashes, strings, places in the
// call graph, and likeness among the neighbours that are left.
FunctionMatching match_functions(const CallGraph& before, const CallGraph& after);

}  // namespace rea::native
