#pragma once

#include "workers/engine/program.h"
#include "workers/jvm/classes.h"
#include "workers/jvm/sink.h"

namespace rea::jvm {

// "public static int pkg.Class.method(int, java.lang.String)"
std::string declaration_of(const Class& owner, const Method& method);

// For reading. `address` is that of the first instruction.
engine::Body disassemble(const ClassSource& source, const Code& code, analysis::Address address);

// For comparing: a line for each instruction, local and handler, with labels for offsets. Instructions that
// differ only in the width of an index or a distance are written alike.
void write_listing(Machine machine, const Code& code, Sink& sink);

}  // namespace rea::jvm
