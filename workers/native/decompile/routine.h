#pragma once

// One function on its way from machine code to the decompiler's variables, and the steps that take it there.

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "workers/decompiler/structure/variables.h"
#include "workers/native/decompile/calling_convention.h"
#include "workers/native/program.h"

namespace rea::native {

struct CallSite {
  Address address = 0;
  Address target = 0;                 // or the slot that holds it; 0 if it is computed
  const Signature* callee = nullptr;  // null if unknown
  ir::Bits fresh = 0;                 // registers that were set and not read since: arguments, most likely
  ir::Bits read = 0;                  // the registers whose results are used
  std::string_view selector;
  bool is_jump = false;
  bool passes_floats = false;
  bool is_stack_check = false;  // what it calls is reached only when the stack is short or smashed
};

// How a result register came by its value, which tells a result from a leftover.
enum class Freshness : std::uint8_t { spent, computed, copied };

// What is known of the functions that a routine calls.
class Callees {
 public:
  virtual ~Callees() = default;

  virtual const Signature* declared(std::string_view name, const CallingConvention& convention) = 0;
  // `depth` calls may be followed to find it, this one among them. Null if that is none, or if its code makes
  // no sense.
  virtual const Signature* inferred(const Function& function, unsigned depth) = 0;
  // How many integer registers the program usually sets for a call of an import.
  virtual std::size_t usual_arguments(Address import, const CallingConvention& convention) = 0;
};

class Routine {
 public:
  Routine(const Program& owner, const Function& own, const CallingConvention& rules, std::size_t scanner)
      : program(owner), function(own), convention(rules), thread(scanner) {}

  const Program& program;
  const Function& function;
  const CallingConvention& convention;
  const std::size_t thread;  // whose scanner it may use

  ir::Function code;
  ir::Interface interface;
  Signature signature;
  std::optional<ir::Variables> variables;

  std::vector<CallSite> sites;              // by the constant of a call node
  std::map<Address, Address> instructions;  // each that was lifted, and the address that it uses, or 0
  std::map<Address, JumpTable> tables;      // by their jump
  std::vector<Variable> watched;            // whose values follow the results, to see if they are kept
  std::uint32_t intrinsics = 0;
  std::size_t unreached = 0;  // instructions of its own to which no path leads
  bool has_indexed_tables = false;
  bool is_unoptimized = false;
  bool returns_on_stack = false;  // as in Go's older convention
};

// Builds the graph. Until its arguments are bound, a call's operands are its target, the callee's frame and
// every argument register; until the results are chosen, the return's are each result register and its
// Freshness. With `asks_all`, every callee's signature is inferred; else only those that this one's own may
// depend on.
void lift(Routine& routine, Semantics& semantics, Callees& callees, unsigned depth, bool asks_all);
// Gives addresses, constants, imports and jump tables what the file says of them, and drops stack checks.
void resolve(Routine& routine);
void bind_arguments(Routine& routine, Callees& callees);
// `wanted` has the registers that callers are known to read.
void choose_results(Routine& routine, ir::Bits wanted, bool is_first_unread);
// Once it is known which results of each call are used, and how wide they are.
void bind_results(Routine& routine);
void find_parameters(Routine& routine);

// The name in C of the import or function at `target`; empty if it has none.
std::string_view linked_name(const Program& program, Address target);

}  // namespace rea::native
