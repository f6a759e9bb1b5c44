#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "broker/compare/explain/examination.h"
#include "broker/operations/explain/content_worker.h"
#include "broker/operations/explain/package.h"

namespace rea::explain {

struct Thoroughness {
  bool is_one_file = false;             // keep as much of its hunks as anyone could page through
  std::optional<std::string> function;  // diff the assembly of the functions that answer to this
  std::size_t leading_functions = 0;    // and of this many at the head of each program's list
};

// Fetches the entries that need reading and has the workers compare them. A file that cannot be
// fetched or parsed gets an obstacle, and the rest goes on.
void examine(const Call& call, ContentWorker& worker, Package& before, Package& after,
             std::span<Examination> examinations, std::span<const content::Substitution> renames,
             const Thoroughness& thoroughness);

}  // namespace rea::explain
