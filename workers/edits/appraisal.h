#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "ipc/edit_kind.h"

namespace rea::edits {

struct Appraised {
  content::Appraisal appraisal;
  std::size_t focus = 0;  // the line that shows it best
};

// Guesses what the lines of a hunk do, in source or pseudocode. Each begins with ' ', '-' or '+'. Give the
// first of those to a changed line that is not to count, such as a comment.
Appraised appraise(std::span<const std::string> lines);

}  // namespace rea::edits
