#pragma once

#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>

#include <memory>
#include <string>
#include <string_view>

#include "workers/native/image.h"

namespace rea::native {

struct TargetName {
  const char* triple;
  const char* features;
};

// LLVM's decoder and printer for one instruction set. Each thread needs its own.
struct Disassembler {
  Disassembler(Machine machine, bool is_thumb);

  static bool is_x86(Machine machine) { return machine == Machine::x86 || machine == Machine::x86_64; }

  // Fills `raw` and returns the instruction's size, or 0.
  std::uint64_t read(Address address, std::string_view bytes);
  // In Intel syntax on x86.
  std::string print(const llvm::MCInst& instruction);

  TargetName name;
  const llvm::Target& target;
  std::unique_ptr<llvm::MCRegisterInfo> registers;
  std::unique_ptr<llvm::MCAsmInfo> syntax;
  std::unique_ptr<llvm::MCSubtargetInfo> processor;
  std::unique_ptr<llvm::MCInstrInfo> opcodes;
  llvm::MCContext context;
  std::unique_ptr<llvm::MCDisassembler> disassembler;
  std::unique_ptr<llvm::MCInstPrinter> printer;
  llvm::raw_null_ostream discarded;
  llvm::MCInst raw;
};

}  // namespace rea::native
