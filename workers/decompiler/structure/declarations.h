#pragma once

#include <set>

#include "workers/decompiler/structure/statement.h"

namespace rea::decompiler {

// Where a function's variables are declared: with their first assignment, if all their uses lie within its
// reach.
struct Declarations {
  Declarations(const Variables& variables, const Statements& body);

  std::set<const Statement*> in_place;
  std::vector<const Node*> at_top;  // in order of first use; the parameters are among them
};

}  // namespace rea::decompiler
