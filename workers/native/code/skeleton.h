#pragma once

#include <cstdint>
#include <vector>

#include "ipc/digest.h"
#include "workers/native/code/scanner.h"

namespace rea::native {

// A function's code, reduced to what comparing two builds needs. Like a scan, it depends on nothing
// that its code refers to.
struct Skeleton : Footprint {
  // Of the code with a blank for each address outside it, so moving the function does not change it.
  Digest digest;
  std::uint32_t instruction_count = 0;
  std::vector<Step> references;  // the steps with those blanks, and indirect jumps
  std::vector<Address> labels;
  bool never_returns = false;
};

// Where `body` has not accounted for all of `extent`, the bytes that are left over count as they are.
Skeleton skeleton_of(const Body& body, const Extent& extent, const Image& image, Scanner& scanner);

}  // namespace rea::native
