#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "workers/content/comments.h"

namespace rea::content {

// The shell, Python, JavaScript and C drop a backslash and the line end after it, even within a URL.
struct ContinuedUrl {
  std::string_view start;  // its first byte, as a view into the text
  std::string joined;
};

std::vector<ContinuedUrl> continued_urls(std::string_view path, std::string_view text);

// Each on a line of its own, but for those that begin in one of the text's `comments`.
std::string lines_of(const std::vector<ContinuedUrl>& urls, const Comments* comments = nullptr);

}  // namespace rea::content
