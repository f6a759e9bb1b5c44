#pragma once

// A function as nested statements, for any language's printer. Expressions are still nodes.

#include <functional>
#include <vector>

#include "workers/decompiler/structure/variables.h"

namespace rea::decompiler {

struct Statement;
using Statements = std::vector<Statement>;

struct Statement {
  enum class Kind : std::uint8_t {
    assign,       // `assignment`
    conditional,  // if (values[0]) body, else otherwise
    loop,         // for (setup; values[0]; otherwise) body; without values it is endless
    dispatch,     // switch (values[0]), whose body is arms
    arm,          // `cases`, or none for the default; it falls through
    give_back,    // return values
    stop,
    jump,  // goto the label of `block`
    leave,
    again,
    label,    // of `block`
    attempt,  // the exit of `block`: an arm for the protected code, then one for each handler
  };

  Kind kind = Kind::assign;
  Address origin = 0;
  Assignment assignment;
  Operands values;
  Block* block = nullptr;  // of a loop, where `again` leads
  Block* from = nullptr;   // of a jump
  bool tests_last = false;
  std::vector<std::int64_t> cases;
  Statements setup;
  Statements body;
  Statements otherwise;
};

// Visits every statement, each before those within it.
void for_each_statement(const Statements& statements, const std::function<void(const Statement&)>& visit);

// With `jump` only where nothing else will do. In a graph whose loops have one way in, it leads forwards to a
// label in an enclosing list, or back to the start of an enclosing loop.
Statements structure(Function& function, const Variables& variables);

// Nests the blocks under those that dominate them. Every edge that is not such a nesting is a jump.
Statements nest_blocks(Function& function);

// Makes jumps into break, continue or nothing, and gives conditionals and loops their usual forms.
void polish(Function& function, const Variables& variables, Statements& statements);

}  // namespace rea::decompiler
