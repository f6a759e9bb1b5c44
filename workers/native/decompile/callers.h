#pragma once

#include <map>
#include <vector>

#include "workers/native/decompile/routine.h"

namespace rea::native {

// What the code after each call of a function does with the result registers.
struct ResultUse {
  ir::Bits read = 0;
  bool is_never_read = false;  // by any caller there is, for certain
};

ResultUse result_use(const Routine& callee, Semantics& semantics);

// How many integer registers are set for a call of a function whose signature is unknown, at the median of
// the first few calls that set any.
class UsualArguments {
 public:
  UsualArguments(const Program& program, Semantics& semantics, std::size_t thread)
      : program_(program), semantics_(semantics), thread_(thread) {}

  std::size_t count(Address target, const CallingConvention& convention);

 private:
  // The straight run of instructions that ends in a transfer.
  struct Approach {
    Address start;
    Address transfer;
  };

  const std::vector<Approach>& approaches_in(const Function& caller);
  ir::Bits registers_set_for(Address call);

  const Program& program_;
  Semantics& semantics_;
  std::size_t thread_;
  std::map<std::pair<Address, bool>, std::size_t> counts_;  // by target, and whether Go calls it
  std::map<Address, std::vector<Approach>> approaches_;     // by caller, since most call many functions
};

}  // namespace rea::native
