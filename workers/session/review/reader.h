#pragma once

#include <string>
#include <vector>

#include "workers/session/diff/contents.h"
#include "workers/session/review/review.h"

namespace rea::review {

// Has the workers find what the package runs, and what each file under `path` can do. A file that cannot be
// fetched or parsed gets an obstacle, and the rest goes on.
std::vector<ReviewedFile> read_files(const Call& call, const explain::Package& package,
                                     const explain::Contents& contents, const std::string& path,
                                     std::vector<explain::Finding>& gaps);

}  // namespace rea::review
