#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ipc/pseudocode.h"
#include "workers/native/program.h"

namespace rea::native {

class Routines;

// Decompiles the functions of one analysed program, which must outlive it.
class Decompiler {
 public:
  explicit Decompiler(const Program& program);
  ~Decompiler();

  // Throws capability_unavailable for a machine that has no front end.
  analysis::Pseudocode decompile(const Function& function, analysis::PseudocodeForm form);
  // The reading form of the function that holds each address, on several cores. One has no lines if it is to
  // be asked for alone: it is no function, or is too costly or cannot be decompiled.
  std::vector<analysis::Pseudocode> decompile_together(std::span<const Address> addresses);

 private:
  const Program& program_;
  std::vector<std::unique_ptr<Routines>> routines_;  // by thread; the first is null without a front end
};

}  // namespace rea::native
