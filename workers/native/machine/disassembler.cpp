#include "workers/native/machine/disassembler.h"

#include <llvm/MC/MCTargetOptions.h>
#include <llvm/Support/TargetSelect.h>

#include <mutex>

#include "ipc/error.h"

namespace rea::native {
namespace {

TargetName target_name(Machine machine, bool is_thumb) {
  constexpr const char* arm_features = "+neon,+crypto,+crc,+fp-armv8,+hwdiv,+hwdiv-arm";
  switch (machine) {
    case Machine::x86: return {"i686-linux", ""};
    case Machine::arm: return {is_thumb ? "thumbv8a-linux" : "armv8a-linux", arm_features};
    case Machine::arm64: return {"aarch64-linux", "+all"};
    default: return {"x86_64-linux", ""};
  }
}

const llvm::Target& find_target(const char* triple) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86Disassembler();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64Disassembler();
    LLVMInitializeARMTargetInfo();
    LLVMInitializeARMTargetMC();
    LLVMInitializeARMDisassembler();
  });
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) throw Failure(ErrorCode::provider_unavailable, error, "Reinstall REA.");
  return *target;
}

std::string with_single_spaces(std::string_view text) {
  std::string tidy;
  tidy.reserve(text.size());
  bool owes_space = false;
  for (const char letter : text) {
    if (letter == ' ' || letter == '\t' || letter == '\n') {
      owes_space = !tidy.empty();
      continue;
    }
    if (std::exchange(owes_space, false)) tidy += ' ';
    tidy += letter;
  }
  return tidy;
}

}  // namespace

Disassembler::Disassembler(Machine machine, bool is_thumb)
    : name(target_name(machine, is_thumb)),
      target(find_target(name.triple)),
      registers(target.createMCRegInfo(name.triple)),
      syntax(target.createMCAsmInfo(*registers, name.triple, llvm::MCTargetOptions())),
      processor(target.createMCSubtargetInfo(name.triple, "", name.features)),
      opcodes(target.createMCInstrInfo()),
      context(llvm::Triple(name.triple), syntax.get(), registers.get(), processor.get()),
      disassembler(target.createMCDisassembler(*processor, context)),
      printer(target.createMCInstPrinter(llvm::Triple(name.triple), is_x86(machine) ? 1 : 0, *syntax,
                                         *opcodes, *registers)) {}

std::uint64_t Disassembler::read(Address address, std::string_view bytes) {
  std::uint64_t size = 0;
  raw.clear();
  raw.setFlags(0);
  // On arm64, even for bytes that are no instruction, LLVM inserts the implied operands of whatever opcode is
  // left here. After some of SME's, it would write past the end of the list.
  raw.setOpcode(0);
  const llvm::ArrayRef<std::uint8_t> input(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  const auto status = disassembler->getInstruction(raw, size, input, address, discarded);
  return status == llvm::MCDisassembler::Fail ? 0 : size;
}

std::string Disassembler::print(const llvm::MCInst& instruction) {
  llvm::SmallString<128> text;
  llvm::raw_svector_ostream out(text);
  printer->printInst(&instruction, 0, "", *processor, out);
  return with_single_spaces(text.str());
}

}  // namespace rea::native
