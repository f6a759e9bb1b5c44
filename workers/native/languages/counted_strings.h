#pragma once

#include <vector>

#include "workers/native/program.h"

namespace rea::native {

struct CountedStrings {
  std::vector<CountedString> strings;  // in order; one address may have several sizes
  // From code to the strings that it uses without taking their own address: the pieces of a format, and the
  // members of a constant list.
  std::vector<Edge> implied_edges;
};

// Rust and Go keep a string's length beside its address: in the next word, or in the next register.
CountedStrings find_counted_strings(const Program& program);

}  // namespace rea::native
