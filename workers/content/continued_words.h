#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "workers/content/comments.h"

namespace rea::content {

// The shell, Python, JavaScript and C drop a backslash and the line end after it, even within a URL.
struct ContinuedWord {
  std::string_view stored;  // a view into the code
  std::string joined;
};

// The runs of text without white space that go on over such a line end.
std::vector<ContinuedWord> continued_words(std::string_view code, CommentStyle style);

}  // namespace rea::content
