#pragma once

#include <span>
#include <string>
#include <vector>

#include "workers/native/program.h"

namespace rea::native {

// The summary without its functions and strings. It needs no analysis.
analysis::BinarySummary outline_of(const Program& program);

// Stubs are left out.
std::vector<analysis::FunctionSummary> summarize_functions(const Program& program,
                                                           std::span<const Function> functions);

// Distinct and sorted, without those in rebuild noise.
std::vector<std::string_view> distinct_strings(const Program& program);

}  // namespace rea::native
