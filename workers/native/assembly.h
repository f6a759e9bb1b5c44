#pragma once

#include <string>
#include <vector>

#include "workers/native/operands.h"

namespace rea::native {

// Writes a function's instructions with names in place of addresses.
class AssemblyWriter {
 public:
  using Purpose = OperandNamer::Purpose;

  AssemblyWriter(const Program& program, const Function& function, Purpose purpose);
  AssemblyWriter(const AssemblyWriter&) = delete;
  AssemblyWriter& operator=(const AssemblyWriter&) = delete;

  [[nodiscard]] const Body& body() const { return body_; }

  // Ask for each step once, in order.
  std::string text(const Step& step);
  // The addresses that text() left out, for a reader who wants to go there.
  [[nodiscard]] std::string note(const Step& step) const;

  // Labels and instructions, without padding.
  std::vector<std::string> lines();

 private:
  const Program& program_;
  bool is_thumb_;
  const Body& body_;
  std::vector<Address> labels_;
  Referents referents_;
  OperandNamer namer_;
};

}  // namespace rea::native
