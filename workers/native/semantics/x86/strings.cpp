// String instructions.

#include "workers/native/semantics/x86/lifter.h"

namespace rea::native::x86 {
namespace {

void advance_pointers(Lifter& x, Node* count) {
  for (const Operand& operand : {x[0], x[1]}) {
    if (!operand.is_memory()) continue;
    const Operand pointer = general(operand.number, x.word);
    Node* size = x.apply_number(Op::mul, count, x.width() / 8);
    x.write(pointer, x.apply(x.state.goes_backwards ? Op::sub : Op::add, x.read(pointer), size));
  }
}

void move_elements(Lifter& x) {
  const bool is_copy = x[1].is_memory();
  Node* count = x.read(general(cx, x.word));
  Node* to = x.address_of(x[0]);
  x.builder.effect(is_copy ? Op::copy_elements : Op::fill_elements, 0,
                   {to, is_copy ? x.address_of(x[1]) : x.read(1), count}, x.width());
  advance_pointers(x, count);
  x.write(general(cx, x.word), x.constant(x.word, 0));
}

// `repne scas` and `repe cmps`.
void search_elements(Lifter& x) {
  const bool is_scan = !x[0].is_memory();
  Node* count = x.read(general(cx, x.word));
  Node* left = is_scan ? x.read(0) : x.address_of(x[0]);
  Node* right = x.address_of(x[1]);
  Node* index = is_scan ? x.builder.effect(Op::find_element, x.word, {right, left, count}, x.width())
                        : x.builder.effect(Op::find_difference, x.word, {left, right, count}, x.width());
  Node* was_found = x.apply(Op::ne, index, count);
  Node* passed = x.select(was_found, x.plus(index, 1), count);

  // The flags are those of the last pair. With no elements there is none, and the first stands in for it.
  Node* has_elements = x.apply_number(Op::ne, count, 0);
  Node* last = x.apply_number(Op::mul, x.select(was_found, index, x.sub(count, x.zext(has_elements, x.word))),
                              x.width() / 8);
  const auto last_of = [&](Node* start) { return x.builder.load(x.add(start, last), x.width()); };
  const Flags::Values before = x.flags.get_all();
  Node* last_left = is_scan ? left : last_of(left);
  x.flags.set_by_subtraction(last_left, last_of(right), nullptr);
  Flags::Values after = x.flags.get_all();
  after[static_cast<unsigned>(Flag::zero)] = is_scan ? was_found : x.bit_not(was_found);
  x.flags.set_all(after);
  x.flags.keep_if(has_elements, before);

  advance_pointers(x, passed);
  x.write(general(cx, x.word), x.sub(count, passed));
}

void string_intrinsic(Lifter& x) {
  x.intrinsic({.reads = {"rax", "rcx", "eflags"},
               .writes = {"rax", "rcx", "rsi", "rdi", "eflags"},
               .may_store = true});
}

// `usual` is the prefix with which the IR has an operation for it.
void string_operation(Lifter& x, bool compares, Repeat usual) {
  const Operand& memory = x[x[0].is_memory() ? 0 : 1];
  if (memory.address_width != x.word) return string_intrinsic(x);
  if (x.statement.repeat != Repeat::once) {
    if (x.statement.repeat != usual || x.state.goes_backwards) return string_intrinsic(x);
    return compares ? search_elements(x) : move_elements(x);
  }
  Node* right = x.read(1);
  compares ? x.flags.set_by_subtraction(x.read(0), right, nullptr) : x.write(0, right);
  advance_pointers(x, x.constant(x.word, 1));
}

// The flag is followed only within a block, so to set it is an intrinsic: the reader is warned.
void set_direction(Lifter& x, bool backwards) {
  if (backwards || x.state.goes_backwards) x.builder.intrinsic(x.statement.mnemonic, {});
  x.state.goes_backwards = backwards;
}

void translate_byte(Lifter& x) {
  Node* table = x.read(general(bx, x.word));
  x.write(general(ax, 8), x.builder.load(x.add(table, x.zext(x.read(general(ax, 8)), x.word)), 8));
}

}  // namespace

void add_string_rules(Rules<Lifter>& rules) {
  rules.add<string_operation, false, Repeat::while_equal>("movs stos{b,w,d,q}");
  rules.add<string_operation, false, Repeat::once>("lods{b,w,d,q}");
  rules.add<string_operation, true, Repeat::while_equal>("cmps");
  rules.add<string_operation, true, Repeat::while_different>("scas{b,w,d,q}");
  rules.add<set_direction, true>("std");
  rules.add<set_direction, false>("cld");
  rules.add<translate_byte>("xlatb");
}

}  // namespace rea::native::x86
