#pragma once

// A compiler writes a `finally` once in a handler that throws again, and once more on each way out.

#include <optional>
#include <set>

#include "workers/jvm/decompile/method_ir.h"

namespace rea::jvm {

// Before that assignment of the block, or before its exit.
struct Position {
  Block* block = nullptr;
  std::size_t index = 0;

  auto operator<=>(const Position&) const = default;
  [[nodiscard]] bool is_at_exit() const { return index == block->assignments.size(); }
  [[nodiscard]] const Assignment& assignment() const { return block->assignments[index]; }
};

// The next place where something other than a jump happens.
Position past_jumps(ir::Function& function, Position position);

struct FinallyCopy {
  Position end;              // where the code after the copy starts
  Block* rethrow = nullptr;  // ends the handler
};

// Whether the code from `start` on does what the handler of `clause` does before it throws again. All that
// can throw in either must lie in `region`. Needs count_mentions().
std::optional<FinallyCopy> match_finally(MethodIr& method, const Clause& clause, Block* start,
                                         const Block* region);

}  // namespace rea::jvm
