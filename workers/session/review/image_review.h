#pragma once

// What a review says of a container image, beyond what its files do.

#include <vector>

#include "workers/session/diff/package.h"
#include "workers/session/review/review.h"

namespace rea::review {

// Its settings take the place of what any manifest inside it says.
void describe_image(About& about, const explain::Package& package);

std::vector<explain::Finding> image_findings(const explain::Package& package);

// Counts each finding's files by the distribution's package that owns them, and puts those of none first.
void group_by_package(std::vector<explain::Finding>& findings, const explain::Package& package);

}  // namespace rea::review
