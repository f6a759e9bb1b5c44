#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/decompiler/ir/node.h"

namespace rea::decompiler::c {

// What lies at an address in the program.
struct Referent {
  std::string name;
  bool is_function = false;
  std::optional<std::string_view> text;  // if it is constant and reads as a string
  bool is_only_text = false;             // nothing follows the string that could belong with it
};

// The program around a function. Names are fit to print, and in the compilable form they are identifiers.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  virtual Referent at(Address address) = 0;
  // For one of a function's `names`.
  virtual std::string spelling(std::string_view name) = 0;
};

}  // namespace rea::decompiler::c
