// Reading and writing x86's operands, stack and flags.

#include <algorithm>

#include "workers/native/semantics/x86/lifter.h"

namespace rea::native::x86 {
namespace {

constexpr Variable upper_half(const Operand& vector) {
  return vector_register(vector.number + 16U);
}

constexpr std::array<std::pair<Flag, unsigned>, 5> flag_places{
    {{Flag::carry, 0}, {Flag::parity, 2}, {Flag::zero, 6}, {Flag::sign, 7}, {Flag::overflow, 11}}};

Op atomic_form(Op op) {
  switch (op) {
    case Op::bit_and: return Op::atomic_and;
    case Op::bit_or: return Op::atomic_or;
    case Op::bit_xor: return Op::atomic_xor;
    default: return Op::atomic_add;
  }
}

}  // namespace

unsigned Lifter::lane_width() const {
  return 8U << std::string_view("bwdq").find(statement.mnemonic.back());
}

Node* Lifter::offset_of(const Operand& memory, unsigned width) {
  const unsigned inner = std::min<unsigned>(width, memory.address_width != 0 ? memory.address_width : word);
  if (memory.is_pc_relative)
    return zext(extract(address(word, next + static_cast<Address>(memory.value)), inner), width);
  Node* sum = memory.number != absent ? read(general(memory.number, inner)) : nullptr;
  if (memory.index != absent) {
    Node* scaled = read(general(memory.index, inner));
    if (memory.scale != 1) scaled = apply_number(Op::mul, scaled, memory.scale);
    sum = sum != nullptr ? add(sum, scaled) : scaled;
  }
  if (sum == nullptr) return constant(width, static_cast<Bits>(memory.value));
  return zext(memory.value != 0 ? plus(sum, memory.value) : sum, width);
}

Node* Lifter::address_of(const Operand& memory) {
  Node* offset = offset_of(memory, word);
  if (memory.segment == Operand::Segment::flat) return offset;
  const bool is_usual = (memory.segment == Operand::Segment::fs) == (word == 64);
  return add(function().intern(Op::thread_pointer, word, {}, is_usual ? 0 : 1), offset);
}

Node* Lifter::read(const Operand& operand) {
  switch (operand.kind) {
    case Operand::Kind::general:
      return resize(builder.read(general_register(operand.number, word)), operand.width);
    case Operand::Kind::high_byte: return extract(builder.read(general_register(operand.number, word)), 8, 8);
    case Operand::Kind::vector: return builder.read(vector_register(operand.number));
    case Operand::Kind::mmx: return builder.read(mmx_register(operand.number));
    case Operand::Kind::x87: return builder.read(x87_register(operand.number));
    case Operand::Kind::memory:
      return builder.load(address_of(operand),
                          operand.width != 0 ? std::min<unsigned>(operand.width, 128) : word);
    default: return constant(width() != 0 ? width() : word, static_cast<Bits>(operand.value));
  }
}

Node* Lifter::read_low(const Operand& operand, unsigned width) {
  if (operand.is_immediate()) return constant(width, static_cast<Bits>(operand.value));
  return operand.is_memory() ? builder.load(address_of(operand), width) : resize(read(operand), width);
}

void Lifter::write(const Operand& operand, Node* value) {
  switch (operand.kind) {
    case Operand::Kind::memory: return builder.store(address_of(operand), value);
    case Operand::Kind::mmx: return builder.write(mmx_register(operand.number), zext(value, 64));
    case Operand::Kind::x87: return builder.write(x87_register(operand.number), value);
    case Operand::Kind::vector:
      if (statement.is_vex) builder.write(upper_half(operand), constant(128, 0));
      return builder.write(vector_register(operand.number), zext(value, 128));
    default:
      const Variable whole = general_register(operand.number, word);
      if (operand.width >= 32) return builder.write(whole, resize(value, word));
      const unsigned from = operand.kind == Operand::Kind::high_byte ? 8 : 0;
      return builder.write(whole, insert(builder.read(whole), value, from));
  }
}

Lanes Lifter::read_lanes(const Operand& operand, unsigned lane_width) {
  Node* low = read(operand);
  if (operand.width != 256) return lanes::split(*this, low, std::min<unsigned>(lane_width, low->width));
  Node* high = operand.is_memory() ? builder.load(plus(address_of(operand), 16), 128)
                                   : builder.read(upper_half(operand));
  const Lanes lower = lanes::split(*this, low, lane_width);
  return lanes::joined(lower, lanes::split(*this, high, lane_width));
}

void Lifter::write_lanes(const Operand& operand, const Lanes& values) {
  const std::span all(values);
  if (all.size() * all.front()->width <= 128) return write(operand, pack(all));
  write(operand, pack(all.first(all.size() / 2)));
  Node* high = pack(all.last(all.size() / 2));
  if (operand.is_memory()) return builder.store(plus(address_of(operand), 16), high);
  builder.write(upper_half(operand), high);
}

Node* Lifter::modify_at(Node* place, Op op, Node* value) {
  if (statement.is_locked)
    return builder.effect(atomic_form(op), value->width, {place, op == Op::sub ? negate(value) : value});
  Node* old = builder.load(place, value->width);
  builder.store(place, apply(op, old, value));
  return old;
}

Node* Lifter::modify(const Operand& operand, Op op, Node* value) {
  if (operand.is_memory()) return modify_at(address_of(operand), op, value);
  Node* old = read(operand);
  write(operand, apply(op, old, value));
  return old;
}

void Lifter::push(Node* value) {
  Node* top = plus(read(general(sp, word)), -value->width / 8);
  write(general(sp, word), top);
  builder.store(top, value);
}

Node* Lifter::pop(unsigned width) {
  Node* top = read(general(sp, word));
  write(general(sp, word), plus(top, width / 8));
  return builder.load(top, width);
}

Node* Lifter::condition(unsigned code) {
  static constexpr std::array tested{Flag::overflow, Flag::carry,  Flag::zero, Flag::below_or_equal,
                                     Flag::sign,     Flag::parity, Flag::less, Flag::less_or_equal};
  Node* value = flags.get(tested[code / 2]);
  return code % 2 == 0 ? value : bit_not(value);
}

Node* Lifter::flags_word(unsigned width) {
  Node* all = constant(width, 2);  // a bit that is always set
  for (const auto& [flag, place] : flag_places) {
    if (place < width) all = bit_or(all, apply_number(Op::shl, zext(flags.get(flag), width), place));
  }
  return all;
}

void Lifter::set_flags_from(Node* flags_word, Node* overflow) {
  std::array<Node*, flag_places.size()> bits{};
  for (std::size_t index = 0; index < bits.size(); ++index) {
    const unsigned place = flag_places[index].second;
    bits[index] = place < flags_word->width ? lanes::bit_at(*this, flags_word, place) : overflow;
  }
  flags.set_each(bits[2], bits[0], bits[3], bits[4], bits[1]);
}

void Lifter::compare_floats(Node* a, Node* b) {
  Node* unordered = apply(Op::funordered, a, b);
  Node* zero = bit_or(apply(Op::feq, a, b), unordered);
  Node* clear = truth(false);
  flags.set_all({zero, bit_not(apply(Op::fle, b, a)), clear, clear, bit_not(apply(Op::flt, b, a)), clear,
                 zero, unordered});
}

}  // namespace rea::native::x86
