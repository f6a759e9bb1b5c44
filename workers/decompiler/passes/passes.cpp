#include "workers/decompiler/passes/passes.h"

#include "workers/decompiler/ir/graph.h"
#include "workers/decompiler/ir/rewrite.h"

namespace rea::decompiler {
namespace {

// A round is sound by itself, so stopping early costs only readability.
constexpr int most_rounds = 16;

}  // namespace

void tidy(Function& function) {
  for (int round = 0; round < most_rounds; ++round) {
    order_blocks(function);
    replace_redundant_phis(function);
    bool has_changed = rewrite(function);
    drop_unused(function);
    has_changed |= simplify_control_flow(function);
    if (!has_changed) return;
  }
  order_blocks(function);
  rewrite(function);
}

void narrow(Function& function) {
  for (int round = 0; round < most_rounds && narrow_values(function); ++round) tidy(function);
}

void optimize(Function& function) {
  narrow(function);
  for (const auto pass : {recover_switches, recover_counters, unrotate_loops, split_returns}) {
    if (pass(function)) tidy(function);
  }
}

}  // namespace rea::decompiler
