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

// A string whose length the program states. A size of 0 says that what is referred to there is no string.
struct CountedString {
  Address address = 0;
  std::uint64_t size = 0;

  auto operator<=>(const CountedString&) const = default;
};

struct Strings {
  std::vector<Literal> literals;    // by address; one may be the tail of another
  std::deque<std::string> decoded;  // the text of those that the file holds as UTF-16
};

// Runs of at least four printable characters in the program's data, and shorter ones that are
// referred to. `counted` is in order, and says where packed strings end.
Strings find_strings(const Image& image, std::span<const Edge> edges, std::span<const CountedString> counted);

// Whether it holds code in Rust or Go, which put their strings end to end.
bool packs_strings(const Image& image);

// Where the printable UTF-8 that begins at `position` ends.
std::size_t end_of_text(std::string_view bytes, std::size_t position);

}  // namespace rea::native
