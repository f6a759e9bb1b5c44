#pragma once

#include <array>
#include <optional>

#include "workers/native/program.h"

namespace rea::native {

// What lies at an address that code uses. A member is null if there is no such thing there.
struct Referent {
  Address address = 0;  // past a stub that leads to one of the program's own functions
  const Section* section = nullptr;
  const Function* function = nullptr;        // that holds it
  const Literal* string = nullptr;           // that starts there
  const Name* name = nullptr;                // the file's, for the function or object that holds it
  const analysis::Import* import = nullptr;  // that a stub or slot there stands for
};

// Finding a referent takes half a dozen searches, and code uses the same few again and again.
// Each thread needs its own.
class Referents {
 public:
  explicit Referents(const Program& program) : program_(program) {}

  [[nodiscard]] const Program& program() const { return program_; }

  // Valid until the next call.
  const Referent& at(Address address);

 private:
  [[nodiscard]] Referent look_up(Address address) const;

  const Program& program_;
  // An address has one place here, and takes it from any other.
  std::array<std::pair<std::optional<Address>, Referent>, 256> recent_;
};

}  // namespace rea::native
