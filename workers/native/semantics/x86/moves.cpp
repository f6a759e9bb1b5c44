// Moves between general registers, memory and the stack, and exchanges.

#include "workers/native/semantics/x86/lifter.h"

namespace rea::native::x86 {
namespace {

void move(Lifter& x) {
  x.write(0, x.read(1));
}

void move_extended(Lifter& x, Sign sign) {
  Node* value = x.read(1);
  x.write(0,
          value->width > x.width() ? x.extract(value, x.width()) : lanes::extend(x, value, x.width(), sign));
}

void move_swapped(Lifter& x) {
  x.write(0, x.apply(Op::byte_swap, x.read(x.last())));
}

void load_address(Lifter& x) {
  x.write(0, x.offset_of(x[1], x.width()));
}

void extend_accumulator(Lifter& x) {
  const unsigned width = 16U << x.variant();
  x.write(general(ax, width), x.sext(x.read(general(ax, width / 2)), width));
}

void spread_sign(Lifter& x) {
  const unsigned width = 16U << x.variant();
  x.write(general(dx, width), x.apply_number(Op::ashr, x.read(general(ax, width)), width - 1));
}

void move_if(Lifter& x) {
  Node* value = x.read(1);
  Node* condition = x.condition(x.variant());
  x.write(0, x.select(condition, value, x.read(0)));
}

void set_if(Lifter& x) {
  x.write(0, x.zext(x.condition(x.variant()), 8));
}

unsigned stacked_width(const Lifter& x) {
  if (x.width() != 0) return x.width();
  return x.statement.has_size_prefix ? 16 : x.word;
}

// A segment register has no variable.
void push_operand(Lifter& x) {
  const unsigned width = stacked_width(x);
  if (x[0].kind != Operand::Kind::other) return x.push(x.read_low(x[0], width));
  x.push(x.builder.result(x.builder.intrinsic("push", {}), 0, width));
}

void pop_operand(Lifter& x) {
  Node* value = x.pop(stacked_width(x));
  if (x[0].kind != Operand::Kind::other) return x.write(0, value);
  x.builder.intrinsic("pop", {value});
}

void push_all(Lifter& x) {
  Lanes values;
  for (unsigned number = ax; number <= di; ++number)
    values.push_back(x.read(general(number, 16U << x.variant())));
  for (Node* value : values) x.push(value);
}

void pop_all(Lifter& x) {
  for (unsigned number = di + 1; number-- > 0;) {
    Node* value = x.pop(16U << x.variant());
    if (number != sp) x.write(general(number, value->width), value);
  }
}

void enter_frame(Lifter& x) {
  if (x[1].value != 0 || x.statement.has_size_prefix)
    return x.intrinsic({.reads = {"rsp", "rbp"}, .writes = {"rsp", "rbp"}});
  x.push(x.read(general(bp, x.word)));
  Node* top = x.read(general(sp, x.word));
  x.write(general(bp, x.word), top);
  x.write(general(sp, x.word), x.plus(top, -(x[0].value & 0xffff)));
}

void leave_frame(Lifter& x) {
  x.write(general(sp, x.word), x.read(general(bp, x.word)));
  const unsigned width = stacked_width(x);
  x.write(general(bp, width), x.pop(width));
}

// With memory it is atomic even without a lock prefix.
void exchange(Lifter& x) {
  const Operand& place = x[x[1].is_memory() ? 1 : 0];
  const Operand& other = x[x[1].is_memory() ? 0 : 1];
  Node* value = x.read(other);
  if (place.is_memory())
    return x.write(other, x.builder.effect(Op::atomic_exchange, x.width(), {x.address_of(place), value}));
  x.write(other, x.read(place));
  x.write(place, value);
}

void exchange_and_add(Lifter& x) {
  Node* value = x.read(1);
  Node* old = x.modify(x[0], Op::add, value);
  if (!x[0].is_same_register(x[1])) x.write(1, old);
  x.flags.set_by_addition(old, value, x.add(old, value));
}

Node* compare_and_store(Lifter& x, Node* expected, Node* value) {
  Node* place = x.address_of(x[0]);
  if (x.statement.is_locked)
    return x.builder.effect(Op::atomic_compare_exchange, value->width, {place, expected, value});
  Node* old = x.builder.load(place, value->width);
  x.builder.store(place, x.select(x.apply(Op::eq, old, expected), value, old));
  return old;
}

// A 32-bit register keeps its upper half if it is not written.
void write_unless(Lifter& x, Node* condition, const Operand& target, Node* value) {
  const Operand whole = general(target.number, x.word);
  Node* before = x.read(whole);
  x.write(target, value);
  x.write(whole, x.select(condition, before, x.read(whole)));
}

void compare_and_exchange(Lifter& x) {
  const Operand accumulator = general(ax, x.width());
  Node* expected = x.read(accumulator);
  Node* value = x.read(1);
  Node* old = x[0].is_memory() ? compare_and_store(x, expected, value) : x.read(0);
  Node* is_equal = x.apply(Op::eq, expected, old);
  if (!x[0].is_memory()) write_unless(x, x.bit_not(is_equal), x[0], value);
  if (x[0].is_memory() && (x.width() != 32 || x.word == 32)) {
    x.write(accumulator, old);
  } else {
    write_unless(x, is_equal, accumulator, old);
  }
  x.flags.set_by_subtraction(expected, old, nullptr);
}

void compare_and_exchange_pair(Lifter& x) {
  const unsigned half = 32U << x.variant();
  const auto pair = [&](unsigned low, unsigned high) {
    Node* first = x.read(general(low, half));
    return x.concat(first, x.read(general(high, half)));
  };
  Node* expected = pair(ax, dx);
  Node* old = compare_and_store(x, expected, pair(bx, cx));
  Node* is_equal = x.apply(Op::eq, expected, old);
  write_unless(x, half == x.word ? x.truth(false) : is_equal, general(ax, half), x.extract(old, half));
  write_unless(x, half == x.word ? x.truth(false) : is_equal, general(dx, half), x.extract(old, half, half));
  x.flags.set_zero(is_equal);
}

// The auxiliary carry, which only decimal arithmetic reads, has no variable.
void load_flags(Lifter& x) {
  x.write(ah, x.bit_or(x.flags_word(8), x.apply_number(Op::bit_and, x.undefined(8), 0x10)));
}

void store_flags(Lifter& x) {
  Node* overflow = x.flags.get(Flag::overflow);
  if (x.read(ah) != x.state.x87_codes) return x.set_flags_from(x.read(ah), overflow);
  x.compare_floats(x.state.x87_left, x.state.x87_right);
  x.flags.set_overflow(overflow);
}

}  // namespace

void add_move_rules(Rules<Lifter>& rules) {
  rules.add<move>("mov movabs movnti");
  rules.add<move_extended, Sign::as_unsigned>("movzx");
  rules.add<move_extended, Sign::as_signed>("movsx movsxd");
  rules.add<move_swapped>("movbe bswap");
  rules.add<load_address>("lea");
  rules.add<extend_accumulator>("{cbw,cwde,cdqe}");
  rules.add<spread_sign>("{cwd,cdq,cqo}");
  rules.add<move_if>("cmov" + std::string(condition_names));
  rules.add<set_if>("set" + std::string(condition_names));
  rules.add<push_operand>("push");
  rules.add<pop_operand>("pop");
  rules.add<push_all>("pusha{w,l}");
  rules.add<pop_all>("popa{w,l}");
  rules.add<enter_frame>("enter");
  rules.add<leave_frame>("leave");
  rules.add<exchange>("xchg");
  rules.add<exchange_and_add>("xadd");
  rules.add<compare_and_exchange>("cmpxchg");
  rules.add<compare_and_exchange_pair>("cmpxchg{8,16}b");
  rules.add<load_flags>("lahf");
  rules.add<store_flags>("sahf");
}

}  // namespace rea::native::x86
