// What cannot be checked by running it: intrinsics, the shape of the IR, and bytes that make no sense.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/workers/native/semantics/assembler.h"
#include "tests/workers/native/semantics/interpreter.h"

namespace rea::native {
namespace {

using decompiler::Op;

struct Lifted {
  Lifted(Machine of, std::string_view source) : machine(of) {
    const std::string bytes = assemble(machine, source);
    const std::unique_ptr<Semantics> semantics = make_semantics(machine);
    ir.enter(function.add_block(0));
    semantics->start(ir);
    for (std::size_t at = 0; at < bytes.size(); at += last.size)
      last = semantics->lift(ir, code_start + at, std::string_view(bytes).substr(at)).value();
    semantics->flush(ir);
  }

  Node* now(unsigned number) { return ir.read(variable_of(machine, number)); }
  Node* at_entry(unsigned number) {
    return function.intern(Op::parameter, variable_of(machine, number).width, {}, number);
  }
  Node* effect(std::size_t index) { return ir.block()->effects.at(index); }
  bool comes_from(unsigned number, const Node* call) {
    const Node* value = now(number)->op == Op::zext ? now(number)->operand(0) : now(number);
    return value->op == Op::result && value->operand(0) == call;
  }

  Machine machine;
  decompiler::Function function;
  decompiler::Builder ir{function};
  Transfer last;
};

using Names = std::vector<std::string>;
using decompiler::Operands;

TEST(Intrinsics, TakeAndGiveImpliedRegisters) {
  Lifted code(Machine::x86_64, "cpuid");
  EXPECT_EQ(code.function.names, Names{"cpuid"});
  EXPECT_EQ(code.effect(0)->operands,
            (Operands{code.ir.extract(code.at_entry(0), 32), code.ir.extract(code.at_entry(1), 32)}));
  for (unsigned number = 0; number < 4; ++number) EXPECT_TRUE(code.comes_from(number, code.effect(0)));
}

TEST(Intrinsics, TakeWhatTheyLoadAndWhereTheyStore) {
  Lifted code(Machine::x86_64, "aesenc xmm1, [rsi]; stmxcsr [rdi]");
  EXPECT_EQ(code.effect(0)->operands, Operands{code.at_entry(6)});
  EXPECT_EQ(code.effect(1)->operands, (Operands{code.at_entry(33), code.effect(0)}));
  EXPECT_TRUE(code.comes_from(33, code.effect(1)));
  EXPECT_EQ(code.effect(2)->operands, Operands{code.at_entry(7)});
}

TEST(Intrinsics, StandInForAvx512AndApx) {
  Lifted code(Machine::x86_64, "vpaddd ymm0 {k1}, ymm1, ymm2; add rax, rbx, rcx");
  EXPECT_EQ(code.function.names, (Names{"vpaddd", "add"}));
  EXPECT_TRUE(code.comes_from(32, code.effect(0)) && code.comes_from(48, code.effect(0)));
  EXPECT_TRUE(code.comes_from(0, code.effect(1)));
}

TEST(Intrinsics, KeepOperandsThatHaveNoVariable) {
  Lifted gather(Machine::x86_64, "vpgatherdd xmm0, [rsi + 4*xmm1 + 24], xmm2");
  const Operands& inputs = gather.effect(0)->operands;
  for (const Node* input : {gather.at_entry(6), gather.at_entry(33), gather.at_entry(34),
                            gather.ir.constant(32, 4), gather.ir.constant(32, 24)})
    EXPECT_NE(std::ranges::find(inputs, input), inputs.end());
  EXPECT_EQ(Lifted(Machine::arm64, "st1b z0.b, p1, [x0, #-1, mul vl]").function.names,
            Names{"st1b_z0_b_p1_x0_minus1_mul_vl"});
}

TEST(Intrinsics, RestoreVectorRegisters) {
  Lifted code(Machine::x86_64, "fxrstor [rsp]");
  EXPECT_TRUE(code.comes_from(32, code.effect(0)) && code.comes_from(47, code.effect(0)));
}

TEST(Intrinsics, FollowTheKernelsConvention) {
  Lifted x86(Machine::x86_64, "syscall");
  EXPECT_EQ(x86.effect(0)->operands.size(), 7U);
  EXPECT_TRUE(x86.comes_from(0, x86.effect(0)));
  Lifted arm(Machine::arm64, "svc #0");
  EXPECT_EQ(arm.effect(0)->operand(0), arm.at_entry(8));
  EXPECT_TRUE(arm.comes_from(0, arm.effect(0)));
}

TEST(Intrinsics, MoveTheX87Stack) {
  Lifted code(Machine::x86, "fpatan");
  EXPECT_EQ(code.effect(0)->operands, (Operands{code.at_entry(64), code.at_entry(65)}));
  EXPECT_TRUE(code.comes_from(64, code.effect(0)));
  EXPECT_EQ(code.now(65), code.at_entry(66));
}

TEST(Intrinsics, ShowThatStringsGoBackwards) {
  EXPECT_EQ(Lifted(Machine::x86_64, "std; rep movsq; cld").function.names, (Names{"std", "rep_movs", "cld"}));
}

TEST(Intrinsics, CoverBarriersAndSystemRegisters) {
  Lifted code(Machine::arm64, "dmb ish; mrs x4, fpcr; fadd h0, h1, h2");
  EXPECT_EQ(code.function.names, (Names{"dmb_ish", "mrs_fpcr", "fadd"}));
  EXPECT_TRUE(code.comes_from(4, code.effect(1)));
}

TEST(Lifting, GivesAComparisonAsABranchsCondition) {
  Lifted x86(Machine::x86_64, "cmp rdi, rsi; jle 1f; 1:");
  EXPECT_EQ(x86.last.value, x86.ir.apply(Op::sle, x86.at_entry(7), x86.at_entry(6)));
  Lifted arm(Machine::arm64, "cmn x0, #5; b.lo 1f; 1:");
  EXPECT_EQ(arm.last.value, arm.ir.apply_number(Op::ult, arm.at_entry(0), -5));
}

TEST(Lifting, ReadsNothingToClearOrFillARegister) {
  Lifted code(Machine::x86_64, "xor eax, eax; sub rcx, rcx; or edx, -1; pxor xmm0, xmm0; pcmpeqd xmm1, xmm1");
  for (const unsigned number : {0, 1, 2, 32, 33}) EXPECT_TRUE(code.now(number)->is_constant()) << number;
}

TEST(Lifting, NamesAddressesAndTheThreadPointer) {
  Lifted x86(Machine::x86_64, "lea rax, [rip + 9]; mov rcx, fs:[0x28]");
  EXPECT_EQ(x86.now(0), x86.ir.address(64, code_start + 16));
  EXPECT_EQ(x86.effect(0)->operand(0), x86.ir.plus(x86.function.intern(Op::thread_pointer, 64), 0x28));
  Lifted arm(Machine::arm64, "mrs x0, tpidr_el0; adrp x1, #8192");
  EXPECT_EQ(arm.now(0)->op, Op::thread_pointer);
  EXPECT_EQ(arm.now(1), arm.ir.address(64, code_start + 8192));
}

TEST(Lifting, PassesOverHints) {
  Lifted x86(Machine::x86_64, "endbr64; nop dword ptr [rax]; pause; prefetcht0 [rax]; ud2");
  Lifted arm(Machine::arm64, "bti c; paciasp; prfm pldl1keep, [x0]; autiasp; brk #1");
  for (Lifted* code : {&x86, &arm}) {
    EXPECT_TRUE(code->ir.block()->effects.empty());
    EXPECT_EQ(code->last.flow, Flow::trap);
  }
}

TEST(Lifting, SurvivesWhatIsNoInstructionAfterOneOfSme) {
  const std::unique_ptr<Semantics> semantics = make_semantics(Machine::arm64);
  Lifted code(Machine::arm64, "nop");
  EXPECT_TRUE(semantics->lift(code.ir, 0, assemble(Machine::arm64, "luti2 z0.b, zt0, z1[0]")));
  EXPECT_FALSE(semantics->lift(code.ir, 4, "\xff\xff\xff\xff"));
}

bool is_tree_well_formed(const Node* node, unsigned address_width, std::vector<bool>& seen) {
  if (seen[node->id]) return true;
  seen[node->id] = true;
  for (const Node* operand : node->operands) {
    if (!is_tree_well_formed(operand, address_width, seen)) return false;
  }
  return is_well_formed(*node, address_width);
}

bool lifts_well(Machine machine, Semantics& semantics, std::string_view bytes) {
  decompiler::Function function;
  decompiler::Builder ir(function);
  ir.enter(function.add_block(0));
  semantics.start(ir);
  const std::optional<Transfer> transfer = semantics.lift(ir, code_start, bytes);
  if (!transfer) return ir.block()->effects.empty();
  semantics.flush(ir);
  std::vector<Node*> roots = ir.block()->effects;
  if (transfer->value != nullptr) roots.push_back(transfer->value);
  for (unsigned number = 0; number < variable_count; ++number) {
    const Variable variable = variable_of(machine, number);
    if (variable.width != 0 && roots.emplace_back(ir.read(variable))->width != variable.width) return false;
  }
  std::vector<bool> seen(function.node_count());
  for (const Node* root : roots) {
    if (!is_tree_well_formed(root, machine == Machine::x86 ? 32 : 64, seen)) return false;
  }
  return transfer->size > 0 && transfer->size <= bytes.size();
}

TEST(Lifting, MakesWellFormedIrOfAnyBytes) {
  // Chance alone seldom reaches x86's longer opcodes.
  const std::vector<std::string> starts{"",         "",         "\x0f",     "\x0f\x38", "\x0f\x3a",
                                        "\x48",     "\x48\x0f", "\xc5",     "\x62",     "\xd9",
                                        "\xc4\xe1", "\xc4\xe2", "\xc4\xe3", "\xd5"};
  const std::vector<std::string> prefixes{"", "", "", "\x66", "\x66", "\xf2", "\xf3", "\xf0", "\x67", "\x64"};
  std::mt19937 random(GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1);
  for (const Machine machine : {Machine::x86_64, Machine::x86, Machine::arm64}) {
    const std::unique_ptr<Semantics> semantics = make_semantics(machine);
    for (int trial = 0; trial < 20000; ++trial) {
      std::string bytes;
      if (machine != Machine::arm64) {
        for (const auto* choices : {&prefixes, &prefixes, &starts})
          bytes += (*choices)[random() % choices->size()];
      }
      while (bytes.size() < 16) bytes += static_cast<char>(random());
      if (trial % 16 == 0) bytes.resize(random() % 5);
      EXPECT_TRUE(lifts_well(machine, *semantics, bytes))
          << fmt::format("{}: {:#04x}", static_cast<int>(machine),
                         fmt::join(std::vector<std::uint8_t>(bytes.begin(), bytes.end()), " "));
    }
  }
}

}  // namespace
}  // namespace rea::native
