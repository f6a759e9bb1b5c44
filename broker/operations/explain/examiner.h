#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "broker/compare/explain/examination.h"
#include "broker/operations/analysis/native_binary.h"
#include "broker/operations/explain/content_worker.h"
#include "broker/operations/explain/package.h"

namespace rea::explain {

struct Thoroughness {
  bool is_one_file = false;             // keep as much of its hunks as anyone could page through
  std::optional<std::string> function;  // diff the assembly of the functions that answer to this
  bool is_for_report = false;           // and of those at the head of each program's list
};

// Made before the packages are scanned, so that they can start while the slower scan ends.
struct Workers {
  Workers(Supervisor& supervisor, const Cancellation& cancellation)
      : content{{{supervisor, cancellation}, {supervisor, cancellation}}}, native(supervisor, cancellation) {}

  void dismiss_content() {
    for (ContentWorker& worker : content) worker.dismiss();
  }

  std::array<ContentWorker, 2> content;  // the second only for large comparisons
  analysis::NativeWorkers native;
};

// Fetches the entries that need reading and has the workers compare them. A file that cannot be
// fetched or parsed gets an obstacle, and the rest goes on.
void examine(const Call& call, Workers& workers, Package& before, Package& after,
             std::span<Examination> examinations, std::span<const content::Substitution> renames,
             const Thoroughness& thoroughness);

}  // namespace rea::explain
