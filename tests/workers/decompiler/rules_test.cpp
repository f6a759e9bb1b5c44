// The rules change how a value is written, and never what it is.

#include <gtest/gtest.h>

#include <random>

#include "workers/decompiler/ir/evaluate.h"
#include "workers/decompiler/ir/expressions.h"

namespace rea::decompiler {
namespace {

using Inputs = std::array<Bits, 2>;

std::optional<Bits> value_of(const Node* node, const Inputs& inputs) {
  if (node->is_constant()) return node->constant;
  if (node->op == Op::parameter) return inputs.at(node->number()) & mask_of(node->width);
  std::array<Bits, 3> operands{};
  for (std::size_t index = 0; index < node->operands.size(); ++index) {
    const auto operand = value_of(node->operand(index), inputs);
    if (!operand) return std::nullopt;
    operands.at(index) = *operand;
  }
  return evaluate({node->op, node->width, node->operand(0)->width, node->constant}, operands);
}

// Makes each expression twice: as it is, and through the rules.
class Generator {
 public:
  struct Twins {
    Node* plain = nullptr;
    Node* simple = nullptr;
  };

  explicit Generator(unsigned seed) : random_(seed) {}

  Bits number() {
    const auto shift = static_cast<unsigned>(below(64));
    const std::array<Bits, 6> choices = {below(4),       -Bits{below(4)},         Bits{1} << shift,
                                         mask_of(shift), mask_of(8U << below(3)), random_()};
    return choices.at(below(choices.size()));
  }

  Twins expression(unsigned width, int depth) {
    const unsigned other = 8U << below(4);
    if (width == 1 && (depth <= 0 || below(3) != 0))
      return apply(between(Op::eq, Op::sle), 1, {expression(other, depth - 1), expression(other, depth - 2)});
    if (width == 1)
      return apply(between(Op::bit_and, Op::bit_xor), 1,
                   {expression(1, depth - 1), expression(1, depth - 1)});
    if (depth <= 0)
      return below(3) == 0 ? constant(width, number()) : apply(Op::parameter, width, {}, below(2));
    switch (below(8)) {
      case 0:
        return apply(
            between(Op::shl, Op::rotl), width,
            {expression(width, depth - 1), constant(width, below(2) == 0 ? below(width) : width - 1)});
      case 1:
        return apply(Op::select, width,
                     {expression(1, depth - 1), expression(width, depth - 2), expression(width, depth - 2)});
      case 2:
      case 3:
        if (other > width)
          return apply(Op::extract, width, {expression(other, depth - 1)}, below(other / width) * width);
        return apply(between(Op::zext, Op::sext), width, {expression(other == width ? 1 : other, depth - 1)});
      case 4:
        if (width > 8)
          return apply(Op::concat, width,
                       {expression(width / 2, depth - 1), expression(width / 2, depth - 1)});
        [[fallthrough]];
      default:
        return apply(
            between(Op::add, Op::bit_xor), width,
            {expression(width, depth - 1), expression(width, depth - 1 - static_cast<int>(below(3)))});
    }
  }

 private:
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
  Op between(Op first, Op last) {
    return static_cast<Op>(static_cast<unsigned>(first) +
                           below(static_cast<unsigned>(last) - static_cast<unsigned>(first) + 1));
  }
  Twins constant(unsigned width, Bits value) {
    return apply(Op::constant, width, {}, value & mask_of(width));
  }

  Twins apply(Op op, unsigned width, std::initializer_list<Twins> operands, Bits constant = 0) {
    Operands plain;
    Operands simple;
    for (const Twins& operand : operands) {
      plain.push_back(operand.plain);
      simple.push_back(operand.simple);
    }
    return {function_.make_unshared(op, width, plain, constant), function_.make(op, width, simple, constant)};
  }

  std::mt19937_64 random_;
  Function function_;
};

TEST(Rules, KeepTheValueOfRandomExpressions) {
  int simplified = 0;
  for (unsigned seed = 0; seed < 20000; ++seed) {
    Generator generator(seed);
    const auto [plain, simple] = generator.expression(8U << seed % 4, 2 + static_cast<int>(seed % 3));
    simplified += plain->op != simple->op ? 1 : 0;
    ASSERT_EQ(simple->width, plain->width) << "seed " << seed;
    for (int round = 0; round < 6; ++round) {
      const Inputs inputs{generator.number(), generator.number()};
      const auto expected = value_of(plain, inputs);
      if (!expected) continue;
      ASSERT_TRUE(value_of(simple, inputs) == expected) << "seed " << seed;
      ASSERT_TRUE((*expected & ~simple->possible) == 0) << "seed " << seed;
    }
  }
  EXPECT_GT(simplified, 2000);
}

Node* scaled(Expressions& make, Node* x, Bits multiplier, unsigned shift) {
  return make.extract(
      make.apply_number(Op::lshr, make.apply_number(Op::mul, make.zext(x, 64), multiplier), shift), 32);
}

TEST(Rules, RecoverADivisionOnlyIfItIsExact) {
  Function function;
  Expressions make(function);
  Node* x = function.intern(Op::parameter, 32);
  EXPECT_EQ(scaled(make, x, 0xcccccccd, 35), make.apply_number(Op::udiv, x, 10));
  // Right for most dividends, and not for all.
  EXPECT_NE(scaled(make, x, 0x1999999a, 32)->op, Op::udiv);
  EXPECT_NE(scaled(make, x, 0xcccccccc, 35)->op, Op::udiv);
}

}  // namespace
}  // namespace rea::decompiler
