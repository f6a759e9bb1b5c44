#include "workers/native/semantics/x86/statement.h"

#include "workers/native/semantics/assembly.h"

namespace rea::native::x86 {
namespace {

constexpr Operand unmodelled{Operand::Kind::other};

Operand parse_general(std::string_view name) {
  const std::initializer_list<std::string_view> words{"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"};
  if (name.starts_with('r') || name.starts_with('e')) {
    if (const auto number = place_among(name.substr(1), words))
      return general(*number, name[0] == 'r' ? 64 : 32);
  }
  if (const auto number = number_after(name, "r", 16)) return general(*number, 64);
  if (const std::size_t size = std::string_view("bwd").find(name.back()); size != std::string_view::npos) {
    if (const auto number = number_after(name.substr(0, name.size() - 1), "r", 16))
      return general(*number, 8U << size);
  }
  if (const auto number = place_among(name, words)) return general(*number, 16);
  if (const auto number = place_among(name, {"al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil"}))
    return general(*number, 8);
  if (const auto number = place_among(name, {"ah", "ch", "dh", "bh"}))
    return {Operand::Kind::high_byte, static_cast<std::uint8_t>(*number), 8};
  return unmodelled;
}

// One of "rax", "4*rcx", "rip" and "16".
bool add_address_term(std::string_view term, bool is_subtracted, Operand& memory) {
  if (const auto number = parse_integer(term)) {
    const auto size = static_cast<std::uint64_t>(*number);
    memory.value = static_cast<std::int64_t>(is_subtracted ? -size : size);
    return true;
  }
  if (term == "rip" || term == "eip") {
    memory.address_width = term == "rip" ? 64 : 32;
    memory.is_pc_relative = true;
    return true;
  }
  if (term.ends_with("iz")) return true;  // an index that is always 0
  const bool is_scaled = term.size() > 2 && term[1] == '*';
  const Operand part = parse_register(term.substr(is_scaled ? 2 : 0));
  if (is_scaled) memory.scale = static_cast<std::uint8_t>(term[0] - '0');
  if (part.kind != Operand::Kind::general) return false;
  memory.address_width = static_cast<std::uint8_t>(part.width);
  (is_scaled || memory.number != absent ? memory.index : memory.number) = part.number;
  return true;
}

// Such as "dword ptr fs:[rax + 4*rcx - 16]".
Operand parse_memory(std::string_view text) {
  static constexpr std::array<std::uint16_t, 7> widths{8, 16, 32, 64, 80, 128, 256};
  Operand memory{Operand::Kind::memory};
  std::string_view head = take_until(text, "[");
  if (head.ends_with("fs:")) memory.segment = Operand::Segment::fs;
  if (head.ends_with("gs:")) memory.segment = Operand::Segment::gs;
  if (const auto size = place_among(take_until(head, " "),
                                    {"byte", "word", "dword", "qword", "tbyte", "xmmword", "ymmword"}))
    memory.width = widths[*size];
  bool is_subtracted = false;
  for (std::string_view terms = take_until(text, "]"); !terms.empty();) {
    if (!add_address_term(take_until(terms, " "), is_subtracted, memory))
      memory.kind = Operand::Kind::scattered;
    is_subtracted = take_until(terms, " ") == "-";
  }
  return memory;
}

Operand parse_operand(std::string_view text) {
  if (text.find('[') != std::string_view::npos) return parse_memory(text);
  if (const auto number = parse_integer(text)) return {.kind = Operand::Kind::immediate, .value = *number};
  return parse_register(take_until(text, " "));  // AVX-512's masks follow
}

}  // namespace

Operand parse_register(std::string_view name) {
  if (name.empty()) return unmodelled;
  if (const auto number = number_after(name, "xmm", 16)) return {Operand::Kind::vector, *number, 128};
  if (const auto number = number_after(name, "ymm", 16)) return {Operand::Kind::vector, *number, 256};
  if (const auto number = number_after(name, "mm", 8)) return {Operand::Kind::mmx, *number, 64};
  if (name == "st") return {Operand::Kind::x87, 0, 80};
  if (const auto number = number_after(name.substr(0, 4), "st(", 8)) return {Operand::Kind::x87, *number, 80};
  return parse_general(name);
}

void parse(std::string_view text, Statement& statement) {
  while (statement.mnemonic.empty() && !text.empty()) {
    const std::string_view word = take_until(text, " ");
    if (word == "lock") {
      statement.is_locked = true;
    } else if (word == "rep" || word == "repne") {
      statement.repeat = word == "rep" ? Repeat::while_equal : Repeat::while_different;
    } else if (!word.starts_with('{') && !place_among(word, {"notrack", "xacquire", "xrelease", "addr32"})) {
      statement.mnemonic = word;
    }
  }
  if (text.starts_with('{')) take_until(text, " ");
  while (!text.empty() && statement.count < statement.operands.size())
    statement.operands[statement.count++] = parse_operand(take_until(text, ", "));
  // movsd and cmpsd are also the names of SSE instructions.
  if (statement.operands[0].is_memory() && statement.operands[1].is_memory()) statement.mnemonic.resize(4);
}

}  // namespace rea::native::x86
