#pragma once

#include "ipc/program_diff.h"
#include "workers/engine/mentions.h"
#include "workers/engine/program.h"

namespace rea::engine {

// Gives a procedure that differs its hunks and their weight: of pseudocode where the language has it, and
// else of its listing. Where those read the same, of its targets. `before` is null if there is no old build.
void add_hunks(analysis::FunctionChange& change, bool is_synthetic, const Targets& targets,
               const Program* before, const Program& after, const analysis::ComparisonQuery& query);

}  // namespace rea::engine
