// The x87 floating-point unit. Arithmetic is taken to round to nearest, in full precision; the control word
// decides only how numbers become whole, which is what compilers change it for.

#include "workers/native/semantics/x86/lifter.h"

namespace rea::native::x86 {
namespace {

using decompiler::Rounding;

constexpr unsigned x87_depth = 8;

// Where the condition codes lie in the status word's upper byte.
constexpr unsigned below_code = 0x01;
constexpr unsigned unordered_code = 0x04;
constexpr unsigned equal_code = 0x40;

Node* stack_at(Lifter& x, unsigned depth) {
  return x.builder.read(x87_register(depth));
}

void set_top(Lifter& x, Node* value) {
  x.builder.write(x87_register(0), value);
}

void push_float(Lifter& x, Node* value) {
  for (unsigned depth = x87_depth - 1; depth > 0; --depth)
    x.builder.write(x87_register(depth), stack_at(x, depth - 1));
  set_top(x, value);
}

void pop_floats(Lifter& x, unsigned count) {
  if (count == 0) return;
  for (unsigned depth = 0; depth < x87_depth; ++depth)
    x.builder.write(x87_register(depth),
                    depth + count < x87_depth ? stack_at(x, depth + count) : x.undefined(80));
}

Node* with_precision(Lifter& x, Node* value, unsigned width) {
  return value->width == width ? value : x.function().make(Op::float_to_float, width, {value});
}

// The mnemonics that take an integer start with "fi".
Node* read_extended(Lifter& x, const Operand& operand) {
  Node* value = x.read(operand);
  if (x.statement.mnemonic[1] == 'i') return x.function().make(Op::signed_to_float, 80, {value});
  return with_precision(x, value, 80);
}

void load_float(Lifter& x) {
  push_float(x, read_extended(x, x[0]));
}

void load_float_constant(Lifter& x) {
  constexpr auto number = [](unsigned exponent, std::uint64_t mantissa) {
    return Bits{exponent} << 64 | mantissa;
  };
  static constexpr std::array constants{Bits{0},
                                        number(0x3fff, 0x8000000000000000),
                                        number(0x4000, 0xc90fdaa22168c235),
                                        number(0x4000, 0xd49a784bcd1b8afe),
                                        number(0x3fff, 0xb8aa3b295c17f0bc),
                                        number(0x3ffd, 0x9a209a84fbcff799),
                                        number(0x3ffe, 0xb17217f7d1cf79ac)};
  push_float(x, x.constant(80, constants[x.variant()]));
}

void store_float(Lifter& x) {
  x.write(0, with_precision(x, stack_at(x, 0), x.width()));
  pop_floats(x, x.variant());
}

// `truncated` is the result for rounding towards zero.
Node* whole_by_control_word(Lifter& x, Node* truncated) {
  Node* mode = x.apply_number(Op::bit_and, x.builder.read(x87_control), 0xc00);
  Node* result = truncated;
  for (const Rounding rounding : {Rounding::up, Rounding::down, Rounding::nearest_even}) {
    Node* whole = lanes::rounded(x, stack_at(x, 0), rounding);
    result = x.select(x.apply_number(Op::eq, mode, static_cast<unsigned>(rounding) << 10), whole, result);
  }
  return result;
}

void store_integer(Lifter& x, bool truncates, unsigned pops) {
  Node* value = truncates ? stack_at(x, 0) : whole_by_control_word(x, stack_at(x, 0));
  x.write(0, x.function().make(Op::float_to_signed, x.width(), {value}));
  pop_floats(x, pops);
}

void round_top(Lifter& x) {
  set_top(x, whole_by_control_word(x, lanes::rounded(x, stack_at(x, 0), Rounding::towards_zero)));
}

void change_top(Lifter& x, Op op) {
  set_top(x, x.apply(op, stack_at(x, 0)));
}

void x87_arithmetic(Lifter& x, Op op, bool is_reversed) {
  const Operand target = x.statement.count == 2 ? x[0] : Operand{Operand::Kind::x87, 0, 80};
  Node* a = x.read(target);
  Node* b = read_extended(x, x.last());
  x.write(target, is_reversed ? x.apply(op, b, a) : x.apply(op, a, b));
  pop_floats(x, x.variant());
}

void exchange_with_top(Lifter& x) {
  Node* top = stack_at(x, 0);
  set_top(x, x.read(x.last()));
  x.write(x.last(), top);
}

void move_float_if(Lifter& x) {
  static constexpr std::array<unsigned, 8> codes{2, 3, 4, 5, 6, 7, 10, 11};
  Node* condition = x.condition(codes[x.variant()]);
  Node* value = x.read(x.last());
  set_top(x, x.select(condition, value, stack_at(x, 0)));
}

void compare_into_flags(Lifter& x) {
  Node* top = stack_at(x, 0);
  x.compare_floats(top, x.read(x.last()));
  pop_floats(x, x.variant());
}

// Whether the last comparison had one of the chosen outcomes.
Node* has_outcome(Lifter& x, bool less, bool equal, bool greater, bool unordered) {
  if (unordered) return x.bit_not(has_outcome(x, !less, !equal, !greater, false));
  Node* a = x.state.x87_left;
  Node* b = x.state.x87_right;
  if (less && greater) {
    Node* ordered = x.bit_not(x.apply(Op::funordered, a, b));
    return equal ? ordered : lanes::and_not(x, ordered, x.apply(Op::feq, a, b));
  }
  if (!less && !greater) return equal ? x.apply(Op::feq, a, b) : x.truth(false);
  return x.apply(equal ? Op::fle : Op::flt, less ? a : b, less ? b : a);
}

void compare_into_status(Lifter& x, bool with_zero) {
  x.state.x87_left = stack_at(x, 0);
  x.state.x87_right = with_zero                ? x.constant(80, 0)
                      : x.statement.count == 0 ? stack_at(x, 1)
                                               : read_extended(x, x.last());
  x.state.x87_codes = nullptr;
  Node* codes = x.constant(8, 0);
  for (const unsigned code : {below_code, unordered_code, equal_code}) {
    Node* is_set = has_outcome(x, code == below_code, code == equal_code, false, true);
    codes = x.bit_or(codes, x.apply_number(Op::mul, x.zext(is_set, 8), code));
  }
  x.builder.write(x87_status, x.concat(x.constant(8, 0), codes));
  pop_floats(x, x.variant());
}

// Only the condition codes are followed. Code that has compared nothing wants the word's other bits.
void store_status(Lifter& x) {
  Node* status = x.builder.read(x87_status);
  if (x.state.x87_left == nullptr) status = x.builder.result(x.builder.intrinsic("fnstsw", {status}), 0, 16);
  x.write(0, status);
  if (x.state.x87_left != nullptr && !x[0].is_memory()) x.state.x87_codes = x.read(ah);
}

void store_control(Lifter& x) {
  x.write(0, x.builder.read(x87_control));
}

void load_control(Lifter& x) {
  x.builder.write(x87_control, x.read(0));
}

void free_register(Lifter& x) {
  x.write(0, x.undefined(80));
  pop_floats(x, x.variant());
}

// LLVM does not say what these do to the stack: `taken` numbers on its top give way to `given`.
void x87_intrinsic(Lifter& x, unsigned taken, unsigned given) {
  decompiler::Operands inputs;
  for (unsigned depth = 0; depth < taken; ++depth) inputs.push_back(stack_at(x, depth));
  if (x[0].is_memory()) inputs.push_back(x.address_of(x[0]));
  Node* call = x.builder.intrinsic(x.statement.mnemonic, inputs);
  given > taken ? push_float(x, x.undefined(80)) : pop_floats(x, taken - given);
  for (unsigned depth = 0; depth < given; ++depth)
    x.builder.write(x87_register(depth), x.builder.result(call, depth, 80));
  x.builder.write(x87_status, x.builder.result(call, given, 16));
  x.state.x87_left = x.state.x87_codes = nullptr;
}

}  // namespace

void test_x87_codes(Lifter& x, unsigned mask) {
  const bool less = (mask & below_code) != 0;
  const bool equal = (mask & equal_code) != 0;
  const bool unordered = (mask & unordered_code) != 0;
  Node* is_zero = has_outcome(x, !less, !equal, true, !less && !equal && !unordered);
  Node* is_even = has_outcome(x, !less, !equal, true, (less != equal) == unordered);
  Node* clear = x.truth(false);
  x.flags.set_each(is_zero, clear, clear, clear, is_even);
}

// A pattern's first braces count the pops.
void add_x87_rules(Rules<Lifter>& rules) {
  rules.add<load_float>("fld fild");
  rules.add<load_float_constant>("fld{z,1,pi,l2t,l2e,lg2,ln2}");
  rules.add<store_float>("fst{,p}");
  rules.add<store_integer, false, 0U>("fist");
  rules.add<store_integer, false, 1U>("fistp");
  rules.add<store_integer, true, 1U>("fisttp");
  rules.add<round_top>("frndint");
  rules.add<change_top, Op::fneg>("fchs");
  rules.add<change_top, Op::fabs>("fabs");
  rules.add<change_top, Op::fsqrt>("fsqrt");
  rules.add<x87_arithmetic, Op::fadd, false>("fadd{,p} fiadd");
  rules.add<x87_arithmetic, Op::fmul, false>("fmul{,p} fimul");
  rules.add<x87_arithmetic, Op::fsub, false>("fsub{,p} fisub");
  rules.add<x87_arithmetic, Op::fsub, true>("fsubr{,p} fisubr");
  rules.add<x87_arithmetic, Op::fdiv, false>("fdiv{,p} fidiv");
  rules.add<x87_arithmetic, Op::fdiv, true>("fdivr{,p} fidivr");
  rules.add<exchange_with_top>("fxch");
  rules.add<move_float_if>("fcmov{b,nb,e,ne,be,nbe,u,nu}");
  rules.add<compare_into_flags>("fcom{,p}i fucom{,p}i");
  rules.add<compare_into_status, false>("fcom{,p,pp} fucom{,p,pp} ficom{,p}");
  rules.add<compare_into_status, true>("ftst");
  rules.add<store_status>("fnstsw");
  rules.add<store_control>("fnstcw");
  rules.add<load_control>("fldcw");
  rules.add<free_register>("ffree{,p}");
  rules.add<x87_intrinsic, 0U, 1U>("fbld");
  rules.add<x87_intrinsic, 1U, 0U>("fbstp");
  rules.add<x87_intrinsic, 1U, 1U>("fsin fcos f2xm1 fxam");
  rules.add<x87_intrinsic, 1U, 2U>("fptan fsincos fxtract");
  rules.add<x87_intrinsic, 2U, 1U>("fpatan fyl2x fyl2xp1");
  rules.add<x87_intrinsic, 2U, 2U>("fprem fprem1 fscale");
  rules.add<x87_intrinsic, x87_depth, x87_depth>("fincstp fdecstp fnsave frstor");
}

}  // namespace rea::native::x86
