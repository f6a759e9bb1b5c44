#pragma once

#include <string>
#include <vector>

#include "ipc/content.h"
#include "workers/content/comments.h"

namespace rea::content {

// Sets the appraisal and focus of a hunk of source, and lowers its interest to that of the lines that it
// quotes. `code` has those lines, with their signs and without their comments.
void weigh_hunk(Hunk& hunk, std::vector<std::string> code, CommentStyle style, bool is_new_file);

}  // namespace rea::content
