#pragma once

#include <optional>

#include "workers/session/catalog/call.h"
#include "workers/session/diff/finding.h"

// What `rea diff` and `rea review` do for CI.
namespace rea::explain {

Field fail_on_field();

// Sets the exit status if `highest` reaches the level of --fail-on.
void apply_gate(Outcome& outcome, const Arguments& arguments, std::optional<Level> highest);

// Whether the output format shows every finding whole, whatever the page holds.
bool wants_report(const Call& call);

}  // namespace rea::explain
