#pragma once

// What Java needs of statements beyond what the shared structurer gives.

#include <map>
#include <set>

#include "workers/decompiler/structure/statement.h"
#include "workers/jvm/decompile/method_ir.h"

namespace rea::jvm {

// Such a loop has no test and no step, and its setup assigns an `each`.
void recover_for_each_loops(MethodIr& method, ir::Statements& body);

// Java has no goto. Afterwards a `label` holds the statements that a `jump` to it breaks out of, and an
// `again` with `from` set continues the loop of its `block` from within another.
void replace_gotos(MethodIr& method, ir::Statements& body);

// Each variable is declared in the innermost list that holds all its uses, where it is first mentioned.
struct Scopes {
  Scopes(MethodIr& method, const ir::Statements& body);

  std::set<const ir::Statement*> declaring;                         // assignments that declare their target
  std::map<const ir::Statement*, std::vector<const Node*>> before;  // the others
  std::set<const Node*> doubted;  // those that Java cannot prove to be set before they are read
};

}  // namespace rea::jvm
