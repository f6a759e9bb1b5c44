#pragma once

#include "broker/evidence/canonical_json.h"
#include "broker/operations/call.h"

namespace rea::explain {

// Runs the scenario in `file` once for each version, with the version's path in place of
// "{package}", each through the capture policy. Returns {evidence, findings, status}: the comparison
// of the two captures, and what differs between them as findings.
CanonicalJson observe_both(const Call& call, const Permit& file, const std::string& old_path,
                           const std::string& new_path);

}  // namespace rea::explain
