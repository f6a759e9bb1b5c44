#pragma once

#include <optional>
#include <string>

#include "workers/native/languages/go_types.h"
#include "workers/native/program.h"

// Data whose extent or meaning is known without a symbol, so that comparing it need not take in what follows.
namespace rea::native {

const GoType* go_type_at(const Program& program, Address address);

// Of a function value, a string or an interface's table among Go's constants; 0 for anything else.
std::uint64_t go_constant_size(const Program& program, Address address);

// How much of the data from `start` to `end` certainly belongs to what is at `start`. Go pools its numbers,
// and keeps some that nothing refers to.
Address certain_end(const Program& program, Address start, Address end);

// Whether another of Go's constants certainly starts at `address`.
bool ends_go_constant(const Program& program, Address address);

// The string whose address is stored at `place`, if its length follows there.
const Literal* counted_string_at(const Program& program, Address place);

// What `address` stands for, if it lies in something that says nothing but where the linker put things: Go's
// record of its module, Linux's of a warning, or the room that was made up for an imported variable.
std::optional<std::string> linker_made(const Program& program, Address address);

}  // namespace rea::native
