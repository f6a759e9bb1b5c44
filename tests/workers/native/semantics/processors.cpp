#include "tests/workers/native/semantics/processors.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unicorn/unicorn.h>

#include <cstring>
#include <stdexcept>

#include "tests/workers/native/semantics/assembler.h"
#include "workers/native/semantics/flags.h"

namespace rea::native {
namespace {

using decompiler::Bits;

constexpr Address registers_start = data_start + 0x1000;
constexpr std::size_t mapped_size = registers_start + 0x2000 - code_start;
constexpr Address harness_end = code_end + 0x7f0;

bool is_set(const MachineState& state, Flag flag) {
  return state.variables[flag_variable(flag).number] != 0;
}

std::string with_cases(std::string source, const std::vector<TestCase>& cases, std::string_view jump) {
  for (std::size_t number = 0; number < cases.size(); ++number)
    source += fmt::format(".org {}\n{}\n{} done\n", Processor::address_of_case(number) - code_start,
                          cases[number].assembly, jump);
  return source;
}

// What x86's harness loads before a case and saves after it. It starts with the area of fxsave.
struct X86Registers {
  std::uint16_t x87_control = 0x37f;
  std::uint16_t x87_status = 0;
  std::uint8_t x87_tags = 0;
  alignas(8) std::array<std::uint64_t, 2> x87_pointers{};
  std::uint32_t mxcsr = 0x1f80;
  std::array<Bits, 8> x87{};
  std::array<Bits, 16> vectors{};
  std::array<Bits, 6> reserved{};
  std::array<Bits, 16> upper_halves{};
  std::array<std::uint64_t, 16> general{};
  std::uint64_t flags = 0;
  std::uint64_t start = 0;
  std::uint64_t own_stack = 0;
};

X86Registers x86_registers(const MachineState& state, Address start) {
  X86Registers registers{.x87_status = static_cast<std::uint16_t>((8 - state.x87_depth) % 8 << 11),
                         .x87_tags = static_cast<std::uint8_t>(0xff00 >> state.x87_depth),
                         .start = start};
  for (unsigned number = 0; number < 16; ++number) {
    registers.general[number] = static_cast<std::uint64_t>(state.variables[number]);
    registers.vectors[number] = state.variables[vector_register(number).number];
    registers.upper_halves[number] = state.variables[vector_register(number + 16).number];
    registers.x87[number % 8] = state.variables[x87_register(number % 8).number];
  }
  registers.flags = is_set(state, Flag::carry) | is_set(state, Flag::parity) << 2 |
                    is_set(state, Flag::zero) << 6 | is_set(state, Flag::sign) << 7 |
                    is_set(state, Flag::overflow) << 11;
  return registers;
}

MachineState x86_state(const X86Registers& registers) {
  MachineState state{.x87_depth = (8U - (registers.x87_status >> 11 & 7)) % 8};
  for (unsigned number = 0; number < 16; ++number) {
    state.variables[number] = registers.general[number];
    state.variables[vector_register(number).number] = registers.vectors[number];
    state.variables[vector_register(number + 16).number] = registers.upper_halves[number];
    state.variables[x87_register(number % 8).number] = registers.x87[number % 8] & decompiler::mask_of(80);
  }
  const auto bit = [&](unsigned place) { return (registers.flags >> place & 1) != 0; };
  set_flags(state, bit(6), bit(0), bit(7), bit(11), bit(2));
  return state;
}

// A function at code_start that runs one case between loading and saving X86Registers.
std::string x86_harness(Machine machine, bool has_avx) {
  const bool is_wide = machine == Machine::x86_64;
  const auto name = [&](unsigned number) {
    if (number >= 8) return fmt::format("r{}", number);
    return (is_wide ? "r" : "e") + std::string("axcxdxbxspbpsidi").substr(2 * std::size_t{number}, 2);
  };
  const auto word = [&](std::size_t offset) {
    return fmt::format("{}word ptr [{}]", is_wide ? 'q' : 'd', registers_start + offset);
  };
  std::string keep, restore, load, save, load_halves, save_halves;
  for (unsigned number = 0; number < (is_wide ? 16U : 8U); ++number) {
    const std::string slot = word(offsetof(X86Registers, general) + 8 * std::size_t{number});
    load += fmt::format("mov {}, {};", name(number), slot);
    save += fmt::format("mov {}, {};", slot, name(number));
    if (number != 4) keep += "push " + name(number) + ";";
    if (number != 4) restore.insert(0, "pop " + name(number) + ";");
    if (!has_avx) continue;
    const Address half = registers_start + offsetof(X86Registers, upper_halves) + 16 * std::size_t{number};
    load_halves += fmt::format("vinsertf128 ymm{0}, ymm{0}, [{1}], 1;", number, half);
    save_halves += fmt::format("vextractf128 [{1}], ymm{0}, 1;", number, half);
  }
  const std::string flags = word(offsetof(X86Registers, flags));
  const std::string own_stack = word(offsetof(X86Registers, own_stack));
  const char size = is_wide ? 'q' : 'd';
  return fmt::format("{} mov {}, {}; fxrstor [{}]; {} push {}; popf{}; {} jmp {}\n", keep, own_stack, name(4),
                     registers_start, load_halves, flags, size, load, word(offsetof(X86Registers, start))) +
         fmt::format(
             ".org {}\ndone: {} mov {}, {}; pushf{}; pop {}; cld; fxsave [{}]; {} fninit; {} {} jmp end\n",
             code_end - code_start, save, name(4), own_stack, size, flags, registers_start, save_halves,
             has_avx ? "vzeroupper;" : "", restore) +
         fmt::format(".org {}\nend: ret\n", harness_end - code_start);
}

class Host final : public Processor {
 public:
  explicit Host(const std::vector<TestCase>& cases)
      : code_(assemble(Machine::x86_64, with_cases(x86_harness(Machine::x86_64, true), cases, "jmp"))),
        mapped_(static_cast<char*>(mmap(reinterpret_cast<void*>(code_start), mapped_size,
                                        PROT_READ | PROT_WRITE | PROT_EXEC,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0))) {
    if (mapped_ == MAP_FAILED) throw std::runtime_error("the cases' addresses are taken");
    code_.copy(mapped_, code_.size());
  }
  ~Host() override { munmap(mapped_, mapped_size); }

  [[nodiscard]] std::string_view code() const override { return code_; }

  // The sanitizer would look for a signature in front of the harness.
  [[gnu::no_sanitize("undefined")]] MachineState run(Address start, const MachineState& state) override {
    char* data = mapped_ + (data_start - code_start);
    std::memcpy(data, state.memory.data(), data_size);
    const auto* registers =
        new (mapped_ + (registers_start - code_start)) X86Registers(x86_registers(state, start));
    reinterpret_cast<void (*)()>(mapped_)();
    MachineState after = x86_state(*registers);
    std::memcpy(after.memory.data(), data, data_size);
    return after;
  }

 private:
  std::string code_;
  char* mapped_;
};

void check(uc_err error) {
  if (error != UC_ERR_OK) throw std::runtime_error(uc_strerror(error));
}

class Emulator final : public Processor {
 public:
  Emulator(Machine machine, const std::vector<TestCase>& cases) : is_arm_(machine == Machine::arm64) {
    if (is_arm_) {
      code_ = assemble(machine,
                       with_cases(fmt::format(".org {}\ndone: nop\n", code_end - code_start), cases, "b"));
      check(uc_open(UC_ARCH_ARM64, UC_MODE_ARM, &engine_));
      check(uc_ctl_set_cpu_model(engine_, UC_CPU_ARM64_MAX));
    } else {
      code_ = assemble(machine, with_cases(x86_harness(machine, false), cases, "jmp"));
      check(uc_open(UC_ARCH_X86, machine == Machine::x86 ? UC_MODE_32 : UC_MODE_64, &engine_));
      write(UC_X86_REG_CR4, read(UC_X86_REG_CR4) | 0x200);  // lets fxsave reach the xmm registers
    }
    check(uc_mem_map(engine_, code_start, data_start - code_start, UC_PROT_READ | UC_PROT_EXEC));
    check(
        uc_mem_map(engine_, data_start, code_start + mapped_size - data_start, UC_PROT_READ | UC_PROT_WRITE));
    check(uc_mem_write(engine_, code_start, code_.data(), code_.size()));
  }
  ~Emulator() override { uc_close(engine_); }

  [[nodiscard]] std::string_view code() const override { return code_; }

  MachineState run(Address start, const MachineState& state) override {
    check(uc_mem_write(engine_, data_start, state.memory.data(), data_size));
    MachineState after = is_arm_ ? run_arm64(start, state) : run_x86(start, state);
    check(uc_mem_read(engine_, data_start, after.memory.data(), data_size));
    return after;
  }

 private:
  void write(int which, Bits value) { check(uc_reg_write(engine_, which, &value)); }
  Bits read(int which) {
    Bits value = 0;
    check(uc_reg_read(engine_, which, &value));
    return value;
  }

  static int arm64_general(int number) {
    constexpr std::array last{UC_ARM64_REG_X29, UC_ARM64_REG_X30, UC_ARM64_REG_SP};
    return number < 29 ? UC_ARM64_REG_X0 + number : last[number - 29];
  }

  MachineState run_arm64(Address start, const MachineState& state) {
    for (int number = 0; number < 32; ++number) {
      write(arm64_general(number), state.variables[number]);
      write(UC_ARM64_REG_Q0 + number, state.variables[vector_register(number).number]);
    }
    const unsigned flags = is_set(state, Flag::sign) << 3 | is_set(state, Flag::zero) << 2 |
                           !is_set(state, Flag::carry) << 1 | is_set(state, Flag::overflow);
    write(UC_ARM64_REG_NZCV, Bits{flags} << 28);
    check(uc_emu_start(engine_, start, code_end, 0, 0));
    MachineState after;
    for (int number = 0; number < 32; ++number) {
      after.variables[number] = read(arm64_general(number));
      after.variables[vector_register(number).number] = read(UC_ARM64_REG_Q0 + number);
    }
    const Bits nzcv = read(UC_ARM64_REG_NZCV) >> 28;
    set_flags(after, (nzcv & 4) != 0, (nzcv & 2) == 0, (nzcv & 8) != 0, (nzcv & 1) != 0, false);
    return after;
  }

  MachineState run_x86(Address start, const MachineState& state) {
    X86Registers registers = x86_registers(state, start);
    check(uc_mem_write(engine_, registers_start, &registers, sizeof registers));
    write(UC_X86_REG_ESP, code_start + mapped_size);
    check(uc_emu_start(engine_, code_start, harness_end, 0, 0));
    check(uc_mem_read(engine_, registers_start, &registers, sizeof registers));
    return x86_state(registers);
  }

  bool is_arm_;
  std::string code_;
  uc_engine* engine_ = nullptr;
};

}  // namespace

void set_flags(MachineState& state, bool zero, bool carry, bool sign, bool overflow, bool parity) {
  unsigned number = first_flag;
  for (const bool value :
       {zero, carry, sign, overflow, carry || zero, sign != overflow, sign != overflow || zero, parity})
    state.variables[number++] = value;
}

std::unique_ptr<Processor> emulate(Machine machine, const std::vector<TestCase>& cases) {
  return std::make_unique<Emulator>(machine, cases);
}

std::unique_ptr<Processor> run_on_host(const std::vector<TestCase>& cases) {
  bool is_able = false;
#ifdef __x86_64__
  is_able = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
            __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("adx");
#endif
  return is_able ? std::make_unique<Host>(cases) : nullptr;
}

}  // namespace rea::native
