// Each instruction's IR must do what a processor does with it.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <random>

#include "tests/workers/native/semantics/interpreter.h"
#include "workers/decompiler/ir/evaluate.h"
#include "workers/native/semantics/flags.h"

namespace rea::native {
namespace {

using decompiler::Bits;
using decompiler::mask_of;

constexpr unsigned x87_start_depth = 4;

// `--gtest_repeat` and `--gtest_shuffle` together try other operands.
class RandomStates {
 public:
  RandomStates(Machine machine, bool is_float) : machine_(machine), is_float_(is_float) {}

  MachineState next() {
    MachineState state;
    lane_width_ = is_float_ ? 32U << below(2) : 8U << below(4);
    common_ = fresh_lane();
    for (unsigned number = 0; number < first_flag; ++number) {
      const unsigned width = variable_of(machine_, number).width;
      state.variables[number] = width == 80 ? decompiler::float_bits(real(), 80) : vector() & mask_of(width);
      if (number < 32 && below(2) == 0)
        state.variables[number] = integer(below(2) == 0 ? 32 : 64) & mask_of(width);
    }
    for (std::size_t at = 0; at < data_size; at += sizeof(Bits)) {
      const Bits block = vector();
      std::memcpy(&state.memory[at], &block, sizeof block);
    }
    const bool is_arm = machine_ == Machine::arm64;
    for (const unsigned pointer : is_arm ? std::vector{10U, 11U, 31U} : std::vector{4U, 5U, 6U, 7U})
      state.variables[pointer] = data_start + 160 + 32 * below(6);
    if (machine_ != Machine::x86) state.variables[is_arm ? 12 : 9] = below(5);
    const unsigned flags = below(32);
    set_flags(state, flags & 1, flags & 2, flags & 4, flags & 8, flags & 16);
    return state;
  }

 private:
  unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }

  Bits integer(unsigned width) {
    switch (below(6)) {
      case 0: return (Bits{below(5)} - 2) & mask_of(width);
      case 1: return decompiler::sign_bit(width) + below(3) - 1;
      case 2: return below(70);
      case 3: return ((Bits{1} << below(width)) - below(2)) & mask_of(width);
      default: return random_() & mask_of(width);
    }
  }

  long double real() {
    static const std::array<long double, 10> edges{0,       1,       HUGE_VALL, std::nanl(""), 0x1p31L,
                                                   0x1p32L, 0x1p63L, 0x1p64L,   1e-40L,        1e300L};
    const unsigned kind = below(3);
    const long double size =
        kind == 0   ? edges[below(edges.size())]
        : kind == 1 ? below(20) / 2.0L
                    : std::ldexp(static_cast<long double>(random_()), -static_cast<int>(below(80)));
    return below(2) == 0 ? size : -size;
  }

  // The IR does not tell signalling NaNs from quiet ones, in whatever width the bits are read.
  Bits fresh_lane() {
    if (!is_float_) return integer(lane_width_);
    Bits lane = decompiler::float_bits(real(), lane_width_);
    if ((lane >> 23 & 0xff) == 0xff && (lane & 0x7fffff) != 0) lane |= 0x400000;
    return lane;
  }

  // Lanes repeat, so that comparisons often find them equal.
  Bits vector() {
    Bits all = 0;
    const bool is_uniform = below(4) == 0;
    for (unsigned at = 0; at < 128; at += lane_width_)
      all |= (is_uniform || below(4) == 0 ? common_ : fresh_lane()) << at;
    return all;
  }

  Machine machine_;
  bool is_float_;
  unsigned lane_width_ = 64;
  Bits common_ = 0;
  std::mt19937_64 random_{GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1U};
};

bool are_equal_or_nan(Bits a, Bits b, unsigned width) {
  if (a == b) return true;
  if (width < 32) return false;
  if (width <= 80 && std::isnan(decompiler::float_value(a, width)) &&
      std::isnan(decompiler::float_value(b, width)))
    return true;
  const unsigned half = width / 2;
  return (width == 64 || width == 128) && are_equal_or_nan(a & mask_of(half), b & mask_of(half), half) &&
         are_equal_or_nan(a >> half, b >> half, half);
}

bool is_compared(const TestCase& which, unsigned number, unsigned x87_depth) {
  // The flags on which each depends, in the order of Flag.
  static constexpr std::array depends{"z", "c", "s", "o", "zc", "so", "zso", "p"};
  if (number >= first_flag)
    return which.undefined_flags.find_first_of(depends[number - first_flag]) == std::string::npos;
  return number < x87_register(which.uses_x87 ? x87_depth : 0).number;
}

// Empty if there is none.
std::string difference(Machine machine, const TestCase& which, const MachineState& before,
                       const MachineState& lifted, const MachineState& real) {
  const auto differ = [&](Bits a, Bits b, unsigned width) {
    return which.is_float ? !are_equal_or_nan(a, b, width) : a != b;
  };
  for (unsigned number = 0; number < first_flag + flag_count; ++number) {
    if (lifted.variables[number] == real.variables[number]) continue;
    const unsigned width = variable_of(machine, number).width;
    if (width != 0 && is_compared(which, number, real.x87_depth) &&
        differ(lifted.variables[number], real.variables[number], width))
      return fmt::format("variable {} was {:x} and becomes {:x}, not {:x}", number, before.variables[number],
                         lifted.variables[number], real.variables[number]);
  }
  for (std::size_t at = 0; lifted.memory != real.memory && at < data_size; at += sizeof(Bits)) {
    Bits ours = 0;
    Bits theirs = 0;
    std::memcpy(&ours, &lifted.memory[at], sizeof ours);
    std::memcpy(&theirs, &real.memory[at], sizeof theirs);
    const bool are_extended_nans = which.uses_x87 && ours >> 80 == theirs >> 80 && !differ(ours, theirs, 80);
    if (!are_extended_nans && differ(ours, theirs, 128))
      return fmt::format("memory at {} becomes {:x}, not {:x}", at, ours, theirs);
  }
  return "";
}

void check_cases(Machine machine, const std::vector<TestCase>& cases, Processor& processor) {
  constexpr std::size_t states_of_each_kind = 251;
  constexpr std::size_t trials = 24;
  ASSERT_FALSE(cases.empty());
  std::array<std::vector<MachineState>, 2> states;
  for (const bool is_float : {false, true}) {
    RandomStates random(machine, is_float);
    while (states[is_float].size() < states_of_each_kind) states[is_float].push_back(random.next());
  }
  const std::unique_ptr<Semantics> semantics = make_semantics(machine);
  for (std::size_t number = 0; number < cases.size(); ++number) {
    const TestCase& which = cases[number];
    const Address start = Processor::address_of_case(number);
    std::string fault;
    std::size_t runs = 0;
    for (std::size_t trial = 0; trial < trials && fault.empty(); ++trial) {
      MachineState before = states[which.is_float][(number * trials + trial) % states_of_each_kind];
      before.x87_depth = which.uses_x87 ? x87_start_depth : 0;
      try {
        const auto lifted = interpret(machine, *semantics, processor.code(), start, before, trial % 4 == 3);
        if (!lifted) continue;
        ++runs;
        fault = difference(machine, which, before, *lifted, processor.run(start, before));
      } catch (const std::exception& error) {
        fault = error.what();
      }
    }
    if (!fault.empty() || runs == 0)
      ADD_FAILURE() << which.assembly << ": " << (fault.empty() ? "never ran" : fault);
  }
}

void check_in_emulator(Machine machine, const std::string& name) {
  const std::vector<TestCase> cases = read_cases(name);
  check_cases(machine, cases, *emulate(machine, cases));
}

void check_on_host(const std::string& name) {
  const std::vector<TestCase> cases = read_cases(name);
  const std::unique_ptr<Processor> host = run_on_host(cases);
  if (host == nullptr) GTEST_SKIP() << "the host is no x86-64 with AVX2, FMA, BMI2 and ADX";
  check_cases(Machine::x86_64, cases, *host);
}

TEST(Execution, X86_64Integers) {
  check_on_host("x86_64_integers");
}

TEST(Execution, X86_64Vectors) {
  check_on_host("x86_64_vectors");
}

TEST(Execution, X86_64Floats) {
  check_on_host("x86_64_floats");
}

TEST(Execution, X86) {
  check_in_emulator(Machine::x86, "x86");
}

TEST(Execution, Arm64Integers) {
  check_in_emulator(Machine::arm64, "arm64_integers");
}

TEST(Execution, Arm64Vectors) {
  check_in_emulator(Machine::arm64, "arm64_vectors");
}

TEST(Execution, Arm64Floats) {
  check_in_emulator(Machine::arm64, "arm64_floats");
}

}  // namespace
}  // namespace rea::native
