#pragma once

#include <map>
#include <set>
#include <string>

#include "workers/native/program.h"

namespace rea::native {

// What discovery found of one function and of the cold parts that the compiler moved away from it.
class Parts {
 public:
  static constexpr std::size_t most_instructions = 100'000;

  Parts(const Program& program, const Function& function, bool needs_notes, std::size_t thread);

  // Whether a jump there is a call in all but name.
  [[nodiscard]] bool is_another_function(Address target) const;
  [[nodiscard]] const Step* step_at(Address address) const;
  // Whether the code there, after any padding, is the function's end or has a way in of its own.
  [[nodiscard]] bool needs_no_fall_through(Address address) const;
  // How many of the instructions are not among those that were lifted.
  [[nodiscard]] std::size_t count_missing(const std::map<Address, Address>& lifted) const;

  std::set<Address> leaders;
  std::set<Address> last_instructions;   // of each part: a call there does not return
  std::map<Address, JumpTable> tables;   // by their jump
  std::map<Address, std::string> notes;  // on calls whose target depends on an object's class

 private:
  void add_notes(const Body& body, std::size_t thread);

  const Program& program_;
  const Function& function_;
  std::vector<Step> steps_;  // by address
};

[[noreturn]] void give_up_on_length();

}  // namespace rea::native
