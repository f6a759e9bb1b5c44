#pragma once

#include "ipc/pseudocode.h"
#include "workers/decompiler/structure/statement.h"
#include "workers/jvm/decompile/method_ir.h"

namespace rea::jvm {

// The imports that it needs, its declaration, and `body`, which has been through replace_gotos().
analysis::Pseudocode write_java(MethodIr& method, const ir::Statements& body);

}  // namespace rea::jvm
