#pragma once

// The steps from bytecode to statements, in order.

#include "workers/jvm/decompile/method_ir.h"

namespace rea::jvm {

// To SSA form. Each protected instruction that can throw follows a block with an edge to each of its
// landings.
void lift_jvm(MethodIr& method);
void lift_dalvik(MethodIr& method);

// Leaves SSA form, with a variable for each set of values that meet in a local. Edges to landings are
// dropped.
void recover_variables(MethodIr& method);

// Writes values that are used once where they are used, within each block. True if anything changed.
bool build_expressions(MethodIr& method);

// Replaces the protections by attempts.
void recover_try_statements(MethodIr& method);

// Joins blocks into &&, || and ?:, and builds expressions again, until that changes nothing.
void simplify_flow(MethodIr& method);

// Of strings and enums. True if there were any.
bool recover_labelled_switches(MethodIr& method);

// Turns the call of a constructor into the `new` that gives its receiver.
void make_construction(MethodIr& method, Node* call);
// For objects that recover_variables() left, as they have several such calls. True if there were any.
bool join_remaining_constructors(MethodIr& method);

// Gives each variable a type, and finds those that are the parameters.
void infer_types(MethodIr& method);

// Copies share their expressions, which must not change afterwards.
void give_loops_one_entry(MethodIr& method);

}  // namespace rea::jvm
