#pragma once

#include <span>

#include "workers/session/review/tally.h"

// What native code adds to a review.
namespace rea::review {

void add_program(Tally& tally, const ReviewedFile& file);

// Says which defences every program has.
void add_hardening(explain::Finding& finding, std::span<const ReviewedFile> files);

}  // namespace rea::review
