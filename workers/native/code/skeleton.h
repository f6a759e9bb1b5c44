#pragma once

#include <cstdint>
#include <vector>

#include "ipc/shared/digest.h"
#include "workers/native/code/scanner.h"

namespace rea::native {

// A function's code, reduced to what comparing two builds needs. It follows from a scan and the function's
// own bytes, and holds no name of anything.
struct Skeleton : Footprint {
  // Of the code with a blank or a label for each address, so moving the function does not change it.
  Digest digest;
  std::uint32_t instruction_count = 0;
  std::vector<Step> references;  // the steps with those blanks, and indirect jumps
  std::vector<Address> labels;
  // What 32-bit x86 operands would mean, if their unknown base is the offset table. Also the constants that
  // may be addresses in one of the linker's tables.
  std::vector<Address> guessed_targets;
  bool has_lost_reference = false;  // it forms an address, or jumps, and where to was not found
  bool never_returns = false;

  [[nodiscard]] std::size_t bytes_held() const;
};

// Where `body` has not accounted for all of `extent`, the bytes that are left over count as they are.
Skeleton skeleton_of(const Body& body, const Extent& extent, const Image& image, Scanner& scanner);

}  // namespace rea::native
