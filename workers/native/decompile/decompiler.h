#pragma once

#include <memory>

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

 private:
  const Program& program_;
  std::unique_ptr<Routines> routines_;  // made at the first question
};

}  // namespace rea::native
