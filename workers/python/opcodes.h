#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace rea::python {

enum class Operand : char {
  none = '-',
  number = 'i',
  constant = 'k',
  name = 'n',
  local = 'l',
  cell = 'f',
  comparison = 'c',
  forward = 'j',
  backward = 'b',
  absolute = 'a',
};

// What an instruction does to the names on the stack.
enum class Action : std::uint8_t {
  compute,  // leaves something unknown on top
  consume,  // leaves the top as it finds it, if it does not pop it
  leave,    // and does not go on to the next
  load_constant,
  load_global,
  load_local,
  load_attribute,
  push_null,
  store,
  import_module,
  import_member,
  call,
};

struct Opcode {
  // How many more values are on the stack when it has run, and has not jumped.
  [[nodiscard]] std::int64_t effect(std::uint32_t argument) const;

  std::string_view name;  // empty if there is no such opcode
  Operand operand = Operand::none;
  Action action = Action::compute;
  int base_effect = 0;
  int caches = 0;
  int effect_per_argument = 0;
  int counted_bits = 0;  // if any, the effect depends on how many of these the argument has
  int jump_effect = 0;   // on top of the rest, if it jumps
};

// Of CPython 3.`version`, which python_version() has given.
const std::array<Opcode, 256>& opcodes_of(unsigned version);

}  // namespace rea::python
