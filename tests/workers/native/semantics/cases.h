#pragma once

// A file in cases/ has a line of assembly for each case. `<a|b>` makes a case of each alternative. A line in
// square brackets says how to treat those that follow it:
//
//   float        a NaN equals any other
//   x87          the x87 stack, which starts four deep, is compared too
//   undefined=…  these flags are not compared, by their initials: zero, carry, sign, overflow, parity
//
// On x86, si, di, bp and sp point into memory and r9 is small. On arm64, x10, x11 and sp point and x12 is
// small.

#include <string>
#include <vector>

namespace rea::native {

struct TestCase {
  std::string assembly;
  bool is_float = false;
  bool uses_x87 = false;
  std::string undefined_flags;
};

std::vector<TestCase> read_cases(const std::string& name);

}  // namespace rea::native
