#pragma once

#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "workers/native/machine/decoder.h"

namespace rea::native {

// What a lifter may ask LLVM. Its opcode and register numbers are private to each target, so
// lifters go by their names.
class Vocabulary {
 public:
  using Print = std::function<std::string(const llvm::MCInst&)>;

  Vocabulary(const llvm::MCInstrInfo& opcodes, const llvm::MCRegisterInfo& registers, Print print);

  [[nodiscard]] std::string_view name(const llvm::MCInst& raw) const {
    return opcodes_.getName(raw.getOpcode());
  }
  [[nodiscard]] const llvm::MCInstrDesc& describe(const llvm::MCInst& raw) const {
    return opcodes_.get(raw.getOpcode());
  }
  [[nodiscard]] std::string print(const llvm::MCInst& raw) const { return print_(raw); }
  [[nodiscard]] unsigned opcode_count() const { return opcodes_.getNumOpcodes(); }
  [[nodiscard]] unsigned register_named(std::string_view name) const;

  // Gives `number` to the register and to its narrower parts.
  void number_register(std::string_view name, Register number);

  // The operand as a general register, or as a number; no_register and 0 if it is not one.
  [[nodiscard]] Register general(const llvm::MCInst& raw, unsigned operand) const;
  static std::int64_t number(const llvm::MCInst& raw, unsigned operand);
  static bool is_register(const llvm::MCInst& raw, unsigned operand, unsigned which);

  [[nodiscard]] std::uint32_t written_registers(const llvm::MCInst& raw) const;

 private:
  const llvm::MCInstrInfo& opcodes_;
  const llvm::MCRegisterInfo& registers_;
  Print print_;
  std::vector<Register> numbers_;
};

// Says what one machine's instructions do.
class Lifter {
 public:
  virtual ~Lifter() = default;

  // `instruction` comes with its address, size and clobbered registers.
  virtual void lift(const llvm::MCInst& raw, Instruction& instruction) = 0;
  [[nodiscard]] virtual Convention convention() const = 0;
};

std::unique_ptr<Lifter> make_x86_lifter(Vocabulary& vocabulary, const Image& image);
std::unique_ptr<Lifter> make_arm64_lifter(Vocabulary& vocabulary);
std::unique_ptr<Lifter> make_arm_lifter(Vocabulary& vocabulary, bool is_thumb);

// Remembers what `classify` makes of each opcode, so that names are compared only once.
template <class Form>
class FormCache {
 public:
  explicit FormCache(const Vocabulary& vocabulary) : places_(vocabulary.opcode_count()) {}

  // Valid until the next call.
  template <class Classify>
  const Form& get(const llvm::MCInst& raw, Classify classify) {
    std::uint16_t& place = places_[raw.getOpcode()];
    if (place == 0) {
      forms_.push_back(classify());
      place = static_cast<std::uint16_t>(forms_.size());
    }
    return forms_[place - 1];
  }

 private:
  // A program uses a few hundred of tens of thousands. LLVM's own opcodes have 16 bits.
  std::vector<std::uint16_t> places_;  // in forms_, from 1
  std::vector<Form> forms_;
};

bool starts_with_one_of(std::string_view name, std::initializer_list<std::string_view> prefixes);

// For Arm's condition codes, which its 32-bit and 64-bit instruction sets share.
Guard arm_guard(std::int64_t condition);

}  // namespace rea::native
