#include "workers/native/machine/decoder.h"

#include <llvm/MC/MCExpr.h>

#include <boost/unordered/unordered_flat_map.hpp>

#include "workers/native/machine/disassembler.h"
#include "workers/native/machine/lifter.h"

namespace rea::native {
namespace {

// Symbols that stand in for operands while LLVM prints, and are then replaced.
constexpr std::string_view value_mark = "VALUE_MARK";
constexpr std::string_view immediate_mark = "IMMEDIATE_MARK";

constexpr std::size_t most_remembered = 4096;

// Replaces the `mark` at `place`, together with what LLVM says about it that a name makes needless.
void replace_mark(std::string& text, std::size_t place, std::string_view mark, std::string_view name) {
  if (place == std::string::npos) return;
  std::size_t start = place;
  for (const std::string_view needless : {"rip + ", "offset ", "#"}) {
    if (std::string_view(text).substr(0, place).ends_with(needless)) start = place - needless.size();
  }
  text.replace(start, place + mark.size() - start, name);
}

}  // namespace

struct Decoder::State : Disassembler {
  State(const Image& of, bool is_thumb)
      : Disassembler(of.machine, is_thumb),
        image(of),
        value_symbol(llvm::MCSymbolRefExpr::create(context.getOrCreateSymbol(value_mark), context)),
        immediate_symbol(llvm::MCSymbolRefExpr::create(context.getOrCreateSymbol(immediate_mark), context)),
        vocabulary(*opcodes, *registers,
                   [this](const llvm::MCInst& instruction) { return print(instruction); }) {
    printer->setPrintImmHex(true);
    if (is_x86(image.machine)) {
      lifter = make_x86_lifter(vocabulary, image);
    } else {
      lifter = image.machine == Machine::arm64 ? make_arm64_lifter(vocabulary)
                                               : make_arm_lifter(vocabulary, is_thumb);
    }
  }

  // With its addresses marked, a program repeats a few hundred instructions, and printing is slow.
  const std::string& print_marked() {
    shape.clear();
    const auto add = [&](std::int64_t number) {
      shape.append(reinterpret_cast<const char*>(&number), sizeof number);
    };
    add(std::int64_t{raw.getOpcode()} << 32 | raw.getFlags());
    for (const llvm::MCOperand& operand : raw) {
      if (operand.isExpr()) {
        shape += operand.getExpr() == value_symbol ? 'v' : 'w';
      } else if (operand.isReg() || operand.isImm()) {
        shape += operand.isReg() ? 'r' : 'i';
        add(operand.isReg() ? operand.getReg() : operand.getImm());
      } else {
        shape += '?';
        printed.clear();  // nothing here tells it from another of its kind
      }
    }
    if (printed.size() == most_remembered) printed.clear();
    const auto [entry, is_new] = printed.try_emplace(shape);
    if (is_new) entry->second = print(raw);
    return entry->second;
  }

  std::string print_named(const Instruction& instruction, std::string_view bytes, OperandNames names) {
    if (read(instruction.address, bytes) == 0) return "(bad)";
    if (!names.value.empty()) mark(instruction.value_operand, value_symbol);
    if (!names.immediate.empty()) mark(instruction.immediate_operand, immediate_symbol);
    std::string text = print_marked();
    // Both are found first, and the later is replaced first, since a name may spell a mark.
    const std::size_t value_place = text.find(value_mark);
    replace_mark(text, text.find(immediate_mark), immediate_mark, names.immediate);
    replace_mark(text, value_place, value_mark, names.value);
    if (value_place == std::string::npos && !names.value.empty())
      text.append(" {").append(names.value) += '}';
    // A linker turns adrp into adr at the end of a page, to avoid a fault of the Cortex-A53.
    if (instruction.effect == Effect::anchor && text.starts_with("adr ")) text.insert(3, "p");
    return text;
  }

  void mark(std::uint8_t operand, const llvm::MCExpr* symbol) {
    if (operand < raw.getNumOperands()) raw.getOperand(operand) = llvm::MCOperand::createExpr(symbol);
  }

  const Image& image;
  const llvm::MCExpr* value_symbol;
  const llvm::MCExpr* immediate_symbol;
  Vocabulary vocabulary;
  std::unique_ptr<Lifter> lifter;
  std::string shape;
  boost::unordered_flat_map<std::string, std::string> printed;  // by shape
};

Decoder::Decoder(const Image& image, bool is_thumb) : state_(std::make_unique<State>(image, is_thumb)) {}

Decoder::~Decoder() = default;

std::optional<Instruction> Decoder::decode(Address address, std::string_view bytes) {
  const std::uint64_t size = state_->read(address, bytes);
  if (size == 0 || size > std::min<std::size_t>(bytes.size(), 32)) return std::nullopt;
  Instruction instruction{.address = address,
                          .clobbered = state_->vocabulary.written_registers(state_->raw),
                          .size = static_cast<std::uint8_t>(size)};
  state_->lifter->lift(state_->raw, instruction);
  return instruction;
}

void Decoder::print(std::string& out, const Instruction& instruction, std::string_view bytes,
                    OperandNames names) {
  out += state_->print_named(instruction, bytes, names);
}

Convention Decoder::convention() const {
  return state_->lifter->convention();
}

}  // namespace rea::native
