#include "workers/native/semantics/assembly.h"

#include <algorithm>
#include <charconv>

#include "workers/native/machine/disassembler.h"

namespace rea::native {

AssemblyReader::AssemblyReader(Machine machine) : llvm_(std::make_unique<Disassembler>(machine, false)) {}

AssemblyReader::~AssemblyReader() = default;

std::size_t AssemblyReader::decode(std::string_view bytes) {
  const std::size_t size = llvm_->read(0, bytes);
  return size <= bytes.size() ? size : 0;
}

std::string AssemblyReader::text() const {
  return llvm_->print(llvm_->raw);
}

Accesses AssemblyReader::accesses() const {
  const llvm::MCInst& raw = llvm_->raw;
  const llvm::MCInstrDesc& description = llvm_->opcodes->get(raw.getOpcode());
  Accesses accesses{.may_store = description.mayStore()};
  // A tuple of registers has a name such as Q0_Q1.
  const auto add = [&](std::vector<std::string>& list, unsigned which) {
    const std::string name = llvm::StringRef(llvm_->registers->getName(which)).lower();
    for (std::string_view rest = name; !rest.empty();) list.emplace_back(take_until(rest, "_"));
  };
  for (unsigned index = 0; index < raw.getNumOperands(); ++index) {
    if (!raw.getOperand(index).isReg() || raw.getOperand(index).getReg() == 0) continue;
    const bool is_address = index < description.getNumOperands() &&
                            description.operands()[index].OperandType == llvm::MCOI::OPERAND_MEMORY;
    auto& reads = is_address ? accesses.address_reads : accesses.reads;
    add(index < description.getNumDefs() ? accesses.writes : reads, raw.getOperand(index).getReg());
  }
  for (const unsigned which : description.implicit_uses()) add(accesses.reads, which);
  for (const unsigned which : description.implicit_defs()) add(accesses.writes, which);
  return accesses;
}

std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + separator.size()));
  return taken;
}

std::optional<unsigned> place_among(std::string_view name, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional<unsigned>(found - names.begin());
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  const bool is_negative = take_prefix(text, "-");
  const int base = take_prefix(text, "0x") ? 16 : 10;
  std::uint64_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return static_cast<std::int64_t>(is_negative ? -size : size);
}

std::optional<std::uint8_t> number_after(std::string_view text, std::string_view prefix, unsigned limit) {
  if (!take_prefix(text, prefix)) return std::nullopt;
  const std::int64_t number = parse_integer(text).value_or(-1);
  if (number < 0 || number >= limit) return std::nullopt;
  return static_cast<std::uint8_t>(number);
}

}  // namespace rea::native
