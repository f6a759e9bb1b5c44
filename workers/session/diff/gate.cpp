#include "workers/session/diff/gate.h"

#include "ipc/shared/words.h"

namespace rea::explain {

Field fail_on_field() {
  return Field::choice("fail_on", {"critical", "high", "medium", "low"},
                       "Exit 3 if there is a finding of this level or above.");
}

void apply_gate(Outcome& outcome, const Arguments& arguments, std::optional<Level> highest) {
  // Distinct from 1, so that CI can tell a finding from a failure to look.
  constexpr int exit_on_finding = 3;
  const std::optional<Level> threshold = level_named(arguments.optional_text("fail_on").value_or(""));
  if (threshold && highest && *highest <= *threshold) outcome.exit_code = exit_on_finding;
}

bool wants_report(const Call& call) {
  return is_one_of(call.front_end().format, {"html", "sarif", "cyclonedx"});
}

}  // namespace rea::explain
