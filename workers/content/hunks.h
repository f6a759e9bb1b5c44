#pragma once

#include <string>
#include <string_view>

#include "ipc/content.h"
#include "workers/content/comments.h"
#include "workers/content/noise.h"

namespace rea::content {

enum class Layout : std::uint8_t {
  code,   // long lines are cut at tokens
  prose,  // lines stay whole
  keys,   // each line stands alone: no context and no line numbers
};

struct Versions {
  std::string_view before;
  std::string_view after;
  CommentStyle comment_style = CommentStyle::hash;
};

struct Added {
  std::string text;
  std::string code;  // the same without comments
};

// Fills in the report's hunks, counts and digest, leaving out the hunks that `prover`, if given,
// shows to be noise. Returns what the rest adds.
Added diff_text(Report& report, const Versions& versions, Layout layout, const NoiseProver* prover,
                std::size_t detail_bytes);

}  // namespace rea::content
