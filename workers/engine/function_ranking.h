#pragma once

#include "ipc/program_diff.h"

namespace rea::engine {

// Counts the functions that differ, puts the most telling first, and keeps as many of them and of their hunks
// as the query allows. Those that it asks for by name stay whole.
void rank_functions(analysis::ProgramDiff& diff, const analysis::ComparisonQuery& query);

}  // namespace rea::engine
