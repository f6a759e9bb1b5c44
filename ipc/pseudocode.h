#pragma once

// What a decompiler is asked and what it answers.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ipc/analysis.h"

namespace rea::analysis {

enum class PseudocodeForm : std::uint8_t {
  reading,     // the function alone
  compilable,  // the same body, in a C file with all that it needs
};

struct PseudocodeLine {
  std::string text;
  std::vector<Address> addresses;  // of the instructions that it stands for, ascending
};

struct Pseudocode {
  std::vector<PseudocodeLine> lines;
  std::optional<std::string> signature;
  std::vector<std::string> locals;
  std::uint32_t intrinsics = 0;  // instructions without semantics, which appear as calls by their names
  // Why the function could not be decompiled. The lines are then its assembly.
  std::optional<std::string> failure;
};

}  // namespace rea::analysis
