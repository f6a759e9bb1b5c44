#pragma once

#include <string_view>

#include "broker/operations/call.h"

namespace rea::analysis {

// The analyze_function record, with assembly and the largest pages, for `procedure` (an address or
// a name) in the open target. It passes its own preflight and is published in the ledger.
EvidencePtr fetch_dossier(const Call& call, std::string_view procedure);

}  // namespace rea::analysis
