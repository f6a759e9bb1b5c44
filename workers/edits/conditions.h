#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "workers/edits/tokens.h"

namespace rea::edits {

// One operand of a condition's `&&` and `||`.
struct Test {
  enum class Kind : std::uint8_t { other, of_null, of_order };

  Kind kind = Kind::other;
  std::string key;  // the same for a test and its negation, since swapping two branches changes nothing
};

// Whether the line is the head of an `if`, a loop or an assertion.
bool is_conditional(const Tokens& line);

// Those of a conditional line, or of a `?:` or a line that continues a condition.
std::vector<Test> tests_in(const Tokens& line);

}  // namespace rea::edits
