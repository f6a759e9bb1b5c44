#include "workers/native/machine/lifter.h"

#include <algorithm>

namespace rea::native {

Vocabulary::Vocabulary(const llvm::MCInstrInfo& opcodes, const llvm::MCRegisterInfo& registers, Print print)
    : opcodes_(opcodes),
      registers_(registers),
      print_(std::move(print)),
      numbers_(registers.getNumRegs(), no_register) {}

unsigned Vocabulary::register_named(std::string_view name) const {
  for (unsigned which = 1; which < registers_.getNumRegs(); ++which) {
    if (name == registers_.getName(which)) return which;
  }
  return 0;
}

void Vocabulary::number_register(std::string_view name, Register number) {
  for (const unsigned part : registers_.subregs_inclusive(register_named(name))) numbers_[part] = number;
}

Register Vocabulary::general(const llvm::MCInst& raw, unsigned operand) const {
  if (operand >= raw.getNumOperands() || !raw.getOperand(operand).isReg()) return no_register;
  return numbers_[raw.getOperand(operand).getReg()];
}

std::int64_t Vocabulary::number(const llvm::MCInst& raw, unsigned operand) {
  return operand < raw.getNumOperands() && raw.getOperand(operand).isImm() ? raw.getOperand(operand).getImm()
                                                                           : 0;
}

bool Vocabulary::is_register(const llvm::MCInst& raw, unsigned operand, unsigned which) {
  return operand < raw.getNumOperands() && raw.getOperand(operand).isReg() &&
         raw.getOperand(operand).getReg() == which;
}

std::uint32_t Vocabulary::written_registers(const llvm::MCInst& raw) const {
  std::uint32_t mask = 0;
  const auto add = [&](Register which) {
    if (which != no_register) mask |= 1U << which;
  };
  const llvm::MCInstrDesc& description = describe(raw);
  for (unsigned operand = 0; operand < description.getNumDefs(); ++operand) add(general(raw, operand));
  for (const unsigned which : description.implicit_defs()) add(numbers_[which]);
  return mask;
}

bool starts_with_one_of(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return name.starts_with(prefix); });
}

Guard arm_guard(std::int64_t condition) {
  switch (condition) {
    case 2: return Guard::above_or_equal;
    case 3: return Guard::below;
    case 8: return Guard::above;
    case 9: return Guard::below_or_equal;
    default: return Guard::none;
  }
}

}  // namespace rea::native
