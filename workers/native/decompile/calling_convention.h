#pragma once

#include <optional>
#include <vector>

#include "workers/decompiler/interface.h"
#include "workers/decompiler/prototype.h"
#include "workers/native/semantics/semantics.h"

namespace rea::native {

namespace ir = decompiler;

struct CallingConvention {
  unsigned word = 64;
  Variable stack_pointer;
  std::vector<Variable> integers;  // for arguments, in order
  std::vector<Variable> floats;
  std::vector<Variable> private_integers;  // which a compiler may use between its own functions
  std::optional<Variable> result_address;  // of a large result, if it is not the first argument
  std::optional<Variable> goroutine;       // points to the one that is running
  std::vector<Variable> results;           // the integers first
  std::size_t integer_results = 0;
  std::vector<Variable> scratch;  // what a call may change

  std::int64_t return_address_size = 0;
  std::int64_t first_stack_argument = 0;  // from the stack pointer at the entry
  bool is_positional = false;             // the nth argument has the nth register of its kind
  bool passes_variadics_on_stack = false;
  bool is_windows = false;
  bool is_go = false;

  // Every register that may hold an argument.
  [[nodiscard]] std::vector<Variable> argument_registers() const;
  [[nodiscard]] ir::Slot slot_for(ir::Declared type, std::string_view name = {}) const;
};

CallingConvention convention_of(const Image& image, bool is_go);

// A register, or an offset from the stack pointer at the entry after decompiler::first_stack_parameter. On
// the stack, one without a width stands for the address of all that is passed there.
using Place = Variable;

struct Passed {
  Place place;
  ir::Slot slot;
  bool is_used = true;

  bool operator==(const Passed&) const = default;
};

// Says where each argument of a call goes.
class ArgumentPlaces {
 public:
  explicit ArgumentPlaces(const CallingConvention& convention)
      : convention_(convention), offset_(convention.first_stack_argument) {}

  Passed next(const ir::Slot& slot, bool is_variadic = false);

 private:
  const CallingConvention& convention_;
  std::size_t integers_ = 0;
  std::size_t floats_ = 0;
  std::int64_t offset_;
};

// How to call a function, as a library declares it or as its code shows.
struct Signature {
  std::vector<Passed> parameters;
  std::vector<Passed> results;
  ir::Variadic variadic = ir::Variadic::no;
  ir::Bits clobbered = ~ir::Bits{0};
  int popped = 0;  // bytes of arguments
  bool returns = true;
  bool is_declared = false;
  bool returns_first_argument = false;  // as memcpy
  bool is_open = false;  // it passes whatever further arguments it has on to code that is not known
  std::optional<Variable> moved_result;  // where its one result really is
  std::string_view note;                 // for the reader of a call

  bool operator==(const Signature&) const = default;
};

// The function behind each of Mach-O's thread-local variables.
inline constexpr std::string_view thread_local_lookup = "tlv_get_addr";
Signature thread_local_lookup_signature(const CallingConvention& convention);

Signature declared_signature(const ir::Prototype& prototype, const CallingConvention& convention);

}  // namespace rea::native
