// Reading and writing arm64's operands and flags.

#include <algorithm>
#include <bit>

#include "workers/decompiler/ir/evaluate.h"
#include "workers/native/semantics/arm64/lifter.h"

namespace rea::native::arm64 {

Node* Lifter::read(const Operand& operand) {
  if (operand.is_vector()) {
    const unsigned from = operand.is_one_lane() ? operand.lane * operand.total_width() : 0;
    return extract(builder.read(vector_register(operand.number)), operand.total_width(), from);
  }
  if (operand.number == zero_register) return constant(operand.width, 0);
  return extract(builder.read(general_register(operand.number, 64)), operand.width);
}

Node* Lifter::read_modified(const Operand& operand, unsigned width) {
  if (operand.kind == Operand::Kind::real)
    return constant(width, decompiler::float_bits(std::bit_cast<double>(operand.value), width));
  if (operand.is_immediate()) {
    const Bits ones = operand.modifier == Modifier::msl ? decompiler::mask_of(operand.amount) : 0;
    return constant(width, static_cast<Bits>(operand.value) << operand.amount | ones);
  }
  Node* value = read(operand);
  if (operand.modifier >= Modifier::uxtb) {
    const auto kind = static_cast<unsigned>(operand.modifier) - static_cast<unsigned>(Modifier::uxtb);
    Node* part = extract(value, std::min<unsigned>(8U << kind % 4, value->width));
    value = kind < 4 ? zext(part, width) : sext(part, width);
  }
  if (operand.amount == 0) return value;
  switch (operand.modifier) {
    case Modifier::lsr: return apply_number(Op::lshr, value, operand.amount);
    case Modifier::asr: return apply_number(Op::ashr, value, operand.amount);
    case Modifier::ror: return apply_number(Op::rotl, value, width - operand.amount);
    default: return apply_number(Op::shl, value, operand.amount);
  }
}

void Lifter::write(const Operand& operand, Node* value) {
  if (!operand.is_vector()) {
    if (operand.number != zero_register) builder.write(general_register(operand.number, 64), zext(value, 64));
    return;
  }
  const Variable whole = vector_register(operand.number);
  builder.write(whole, operand.is_one_lane()
                           ? insert(builder.read(whole), value, operand.lane * operand.width)
                           : zext(value, 128));
}

Lanes Lifter::read_like_first(const Operand& operand) {
  if (operand.is_vector() && !operand.is_one_lane()) return read_lanes(operand);
  return Lanes((*this)[0].lane_count, operand.is_vector() ? read(operand) : read_modified(operand, width()));
}

Node* Lifter::condition(unsigned code) {
  // Each even code tests for a flag being set or clear, and the next for the opposite.
  static constexpr std::array<std::pair<Flag, bool>, 7> tests{{{Flag::zero, true},
                                                               {Flag::carry, false},
                                                               {Flag::sign, true},
                                                               {Flag::overflow, true},
                                                               {Flag::below_or_equal, false},
                                                               {Flag::less, false},
                                                               {Flag::less_or_equal, false}}};
  if (code / 2 == tests.size()) return truth(true);
  const auto [flag, when_set] = tests[code / 2];
  return when_set == (code % 2 == 0) ? flags.get(flag) : bit_not(flags.get(flag));
}

Node* Lifter::flags_word() {
  Node* all = constant(32, 0);
  unsigned place = 32;
  for (const unsigned code : {4U, 0U, 2U, 6U})  // N, Z, C and V
    all = bit_or(all, apply_number(Op::shl, zext(condition(code), 32), --place));
  return all;
}

void Lifter::set_flags_from(Node* flags_word) {
  Lanes bits;
  for (unsigned place = 28; place < 32; ++place) bits.push_back(lanes::bit_at(*this, flags_word, place));
  flags.set_each(bits[2], bit_not(bits[1]), bits[3], bits[0]);
}

}  // namespace rea::native::arm64
