#include "workers/native/decompile/calling_convention.h"

#include "workers/decompiler/passes/stack.h"

namespace rea::native {
namespace {

enum X86 : std::uint8_t { ax, cx, dx, bx, sp, bp, si, di };

std::vector<Variable> general(std::initializer_list<unsigned> numbers, unsigned width = 64) {
  std::vector<Variable> registers;
  for (const unsigned number : numbers) registers.push_back(general_register(number, width));
  return registers;
}

std::vector<Variable> first_general(unsigned count) {
  std::vector<Variable> registers;
  for (unsigned number = 0; number < count; ++number) registers.push_back(general_register(number, 64));
  return registers;
}

std::vector<Variable> vectors(unsigned from, unsigned end) {
  std::vector<Variable> registers;
  for (unsigned number = from; number < end; ++number) registers.push_back(vector_register(number));
  return registers;
}

std::vector<Variable> operator+(std::vector<Variable> left, const std::vector<Variable>& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

CallingConvention x86_64_convention(const Image& image, bool is_go) {
  CallingConvention c{
      .stack_pointer = general_register(sp, 64), .return_address_size = 8, .first_stack_argument = 8};
  if (is_go) {
    c.integers = general({ax, bx, cx, di, si, 8, 9, 10, 11});
    c.floats = vectors(0, 15);
    c.private_integers = general({dx});  // a closure
    c.goroutine = general_register(14, 64);
    c.results = c.integers + vectors(0, 4);
    c.integer_results = c.integers.size();
    c.scratch = c.integers + general({dx, 12, 13, 15}) + c.floats;
  } else if (image.format == Format::pe) {
    c.integers = general({cx, dx, 8, 9});
    c.floats = vectors(0, 4);
    c.results = general({ax}) + vectors(0, 1);
    c.integer_results = 1;
    c.scratch = c.integers + general({ax, 10, 11}) + vectors(0, 6);
    c.first_stack_argument += 32;
    c.is_positional = true;
  } else {
    c.integers = general({di, si, dx, cx, 8, 9});
    c.floats = vectors(0, 8);
    c.results = general({ax, dx}) + vectors(0, 2) + std::vector{x87_register(0)};
    c.integer_results = 2;
    c.scratch = c.integers + general({ax, 10, 11}) + vectors(0, 16) + std::vector{x87_register(0)};
  }
  return c;
}

CallingConvention arm64_convention(const Image& image, bool is_go) {
  CallingConvention c{.stack_pointer = general_register(31, 64)};
  c.integers = first_general(is_go ? 16 : 8);
  c.floats = vectors(0, is_go ? 16 : 8);
  c.integer_results = is_go ? 16 : 2;
  c.results = first_general(is_go ? 16 : 2) + vectors(0, 4);
  c.scratch = first_general(is_go ? 27 : 18) + c.floats + vectors(16, 32);
  c.first_stack_argument = is_go ? 8 : 0;
  c.passes_variadics_on_stack = image.format == Format::macho;
  if (is_go) {
    c.private_integers = general({26});
    c.goroutine = general_register(28, 64);
  } else {
    c.result_address = general_register(8, 64);
  }
  return c;
}

CallingConvention x86_convention() {
  return {.word = 32,
          .stack_pointer = general_register(sp, 32),
          .private_integers = general({ax, dx, cx}, 32),
          .results = general({ax, dx}, 32) + std::vector{x87_register(0)},
          .integer_results = 2,
          .scratch = general({ax, dx, cx}, 32) + vectors(0, 8) + std::vector{x87_register(0)},
          .return_address_size = 4,
          .first_stack_argument = 4};
}

}  // namespace

CallingConvention convention_of(const Image& image, bool is_go) {
  CallingConvention convention = image.machine == Machine::x86     ? x86_convention()
                                 : image.machine == Machine::arm64 ? arm64_convention(image, is_go)
                                                                   : x86_64_convention(image, is_go);
  convention.is_windows = image.format == Format::pe;
  convention.is_go = is_go;
  return convention;
}

std::vector<Variable> CallingConvention::argument_registers() const {
  return integers + floats + private_integers +
         (result_address ? std::vector{*result_address} : std::vector<Variable>());
}

ir::Slot CallingConvention::slot_for(ir::Declared type, std::string_view name) const {
  using enum ir::Declared;
  using Kind = ir::Slot::Kind;
  const auto number = static_cast<unsigned>(type);
  if (type >= int8 && type <= size) {
    const unsigned width = type <= uint64                  ? 8U << (number - 1) / 2
                           : type <= c_ulong && is_windows ? 32
                                                           : word;
    return {number % 2 == 1 ? Kind::is_signed : Kind::is_unsigned, width, name};
  }
  if (type >= pointer) return {type == text ? Kind::text : Kind::pointer, word, name};
  const bool has_x87 = results.back().width == 80;
  const unsigned longest = has_x87 ? 80 : is_windows || passes_variadics_on_stack ? 64 : 128;
  return {Kind::floating, type == float32 ? 32 : type == float64 ? 64 : longest, name};
}

Passed ArgumentPlaces::next(const ir::Slot& slot, bool is_variadic) {
  const CallingConvention& c = convention_;
  // Windows passes a variadic float in an integer register, on x86-64 as well as in its own.
  const bool is_float =
      slot.kind == ir::Slot::Kind::floating && !(is_variadic && c.is_windows && !c.is_positional);
  const std::vector<Variable>& registers = is_float ? c.floats : c.integers;
  std::size_t& taken = is_float && !c.is_positional ? floats_ : integers_;
  if (taken < registers.size() && slot.width != 80 && !(is_variadic && c.passes_variadics_on_stack))
    return {registers[taken++], slot};
  const std::int64_t word = c.word / 8;
  if (slot.width == 80 && word == 8) offset_ += (offset_ - c.first_stack_argument) % 16;
  const auto number = static_cast<std::uint32_t>(ir::first_stack_parameter + offset_);
  offset_ += (slot.width / 8 + word - 1) / word * word;
  return {{number, slot.width}, slot};
}

Signature thread_local_lookup_signature(const CallingConvention& convention) {
  const ir::Slot pointer = convention.slot_for(ir::Declared::pointer);
  return {.parameters = {ArgumentPlaces(convention).next(pointer)},
          .results = {{convention.results[0], pointer}},
          .clobbered = bit_of(convention.results[0])};
}

Signature declared_signature(const ir::Prototype& prototype, const CallingConvention& convention) {
  Signature signature{
      .variadic = prototype.variadic, .returns = !prototype.never_returns, .is_declared = true};
  for (const std::string_view name :
       {"memcpy", "memmove", "memset", "strcpy", "strncpy", "strcat", "strncat"})
    signature.returns_first_argument |= prototype.name == name;
  ArgumentPlaces places(convention);
  for (const auto& [type, name] : prototype.parameters) {
    const ir::Slot slot = convention.slot_for(type, name);
    signature.parameters.push_back(places.next(slot));
    if (prototype.is_stdcall && convention.is_windows && convention.word == 32)
      signature.popped += static_cast<int>(std::max(slot.width, 32U) / 8);
  }
  if (prototype.result == ir::Declared::none) return signature;
  const ir::Slot slot = convention.slot_for(prototype.result, prototype.result_name);
  if (slot.kind == ir::Slot::Kind::floating) {
    signature.results.push_back(
        {slot.width == 80 ? convention.results.back() : convention.results[convention.integer_results],
         slot});
  } else if (slot.width > convention.word) {
    for (const std::size_t half : {0U, 1U})
      signature.results.push_back({convention.results[half], {ir::Slot::Kind::bits, convention.word}});
  } else {
    signature.results.push_back({convention.results[0], slot});
  }
  return signature;
}

}  // namespace rea::native
