#pragma once

#include <map>

#include "workers/decompiler/c/surroundings.h"
#include "workers/native/program.h"

namespace rea::native {

// A program's names and strings, as pseudocode shows them.
class ProgramView final : public decompiler::c::Surroundings {
 public:
  ProgramView(const Program& program, bool needs_identifiers)
      : program_(program), needs_identifiers_(needs_identifiers) {}

  decompiler::c::Referent at(Address address) override;
  std::string spelling(std::string_view name) override;

 private:
  std::string name_at(Address address, bool is_function);

  const Program& program_;
  bool needs_identifiers_;
  std::map<std::string, Address> owners_;  // of each name that has been given
};

// Text from the program, or from the analyst, for one line of a `//` comment.
std::string comment_text(std::string_view text);

}  // namespace rea::native
