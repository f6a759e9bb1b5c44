#pragma once

// What really runs instructions, to say what the right answers are.

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "tests/workers/native/semantics/cases.h"
#include "workers/native/semantics/semantics.h"

namespace rea::native {

inline constexpr Address code_start = 0x10000000;
inline constexpr Address code_end = code_start + 0x800;  // every case jumps here when it is done
inline constexpr Address data_start = 0x10200000;
inline constexpr std::size_t data_size = 512;

struct MachineState {
  std::array<decompiler::Bits, variable_count> variables{};
  std::array<std::uint8_t, data_size> memory{};
  unsigned x87_depth = 0;
};

// Sets the flags, and the conditions that follow from them.
void set_flags(MachineState& state, bool zero, bool carry, bool sign, bool overflow, bool parity);

class Processor {
 public:
  virtual ~Processor() = default;

  static Address address_of_case(std::size_t number) { return code_start + 0x1000 + number * 128; }
  [[nodiscard]] virtual std::string_view code() const = 0;  // from code_start
  virtual MachineState run(Address start, const MachineState& state) = 0;
};

// Unicorn, which has no AVX.
std::unique_ptr<Processor> emulate(Machine machine, const std::vector<TestCase>& cases);
// Null unless the host is an x86-64 with AVX2, FMA, BMI2 and ADX.
std::unique_ptr<Processor> run_on_host(const std::vector<TestCase>& cases);

}  // namespace rea::native
