#pragma once

#include "broker/evidence/evidence.h"

namespace rea::capture {

// The sealed comparison of two captures. Throws evidence_integrity_mismatch if either is invalid, or
// if they were made under conditions that differ.
EvidencePtr compare_captures(const Evidence& left, const Evidence& right);

}  // namespace rea::capture
