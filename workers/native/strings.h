#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "workers/native/code/discovery.h"

namespace rea::native {

struct Literal {
  Address address = 0;
  std::uint64_t size = 0;  // in the file
  std::string_view text;   // UTF-8
};

struct Strings {
  std::vector<Literal> literals;    // by address; one may be the tail of another
  std::deque<std::string> decoded;  // the text of those that the file holds as UTF-16
};

// Runs of at least four printable characters in the program's data, and shorter ones that are
// referred to.
Strings find_strings(const Image& image, std::span<const Edge> edges);

}  // namespace rea::native
