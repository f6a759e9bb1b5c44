#include "workers/wasm/instructions.h"

#include <fmt/core.h>

#include <array>

#include "ipc/shared/digest.h"
#include "ipc/shared/words.h"
#include "workers/bytecode/text.h"
#include "workers/wasm/opcodes.h"

namespace rea::wasm {
namespace {

using bytecode::Code;
using bytecode::ReferenceKind;

// Addresses move whenever data grows. As mentions they are still compared, but a function keeps its shape,
// which is what matches it to its next build when it has no name.
std::string maybe_address(std::int64_t number) {
  const std::string text = std::to_string(number);
  return number >= 1024 ? bytecode::mention('=' + text, text) : text;
}

class ExpressionReader {
 public:
  ExpressionReader(ByteReader& in, Spaces& spaces, Code& code) : in_(in), spaces_(spaces), code_(code) {}

  std::optional<std::uint64_t> run() {
    code_.is_structured = true;
    while (!open_.empty()) {
      instruction_ = {in_.position()};
      const std::uint8_t first = in_.u8();
      const Opcode& opcode = is_prefix(first) ? opcode_of(first, read_unsigned(in_)) : opcode_of(0, first);
      instruction_.text = opcode.name;
      for (const char kind : opcode.immediates) {
        if (const std::string text = read_immediate(kind, opcode); !text.empty())
          (instruction_.text += ' ') += text;
      }
      const std::size_t number = code_.instructions.size();
      spaces_.module.add(code_, std::move(instruction_));
      if (first < 0x20) follow_control(opcode.name, number);
    }
    return constant_;
  }

 private:
  struct Block {
    std::optional<std::uint32_t> loop;     // where branches to it go, if not to its end
    std::optional<std::size_t> condition;  // an `if` that has yet to meet its `else`
    std::optional<std::size_t> guard;      // a `try`, from which its handlers are reached
    std::vector<std::size_t> branches;     // instructions, by number
  };

  std::string read_label() {
    const std::uint64_t depth = read_unsigned(in_);
    if (depth >= open_.size()) throw Damage("a branch leaves its function");
    Block& block = open_[open_.size() - 1 - depth];
    spaces_.module.spend(16);
    if (block.loop) {
      instruction_.targets.push_back(*block.loop);
    } else if (block.branches.empty() || block.branches.back() != code_.instructions.size()) {
      block.branches.push_back(code_.instructions.size());
    }
    return std::to_string(depth);
  }

  std::string read_labels() {
    std::string text;
    for (std::uint64_t left = read_unsigned(in_); left > 0; --left) text += read_label() + ' ';
    return text + read_label();
  }

  std::string read_catches() {
    static constexpr std::array<std::string_view, 4> kinds{"catch", "catch_ref", "catch_all",
                                                           "catch_all_ref"};
    std::vector<std::string> clauses;
    for (std::uint64_t left = read_unsigned(in_); left > 0; --left) {
      const std::uint8_t kind = in_.u8();
      if (kind >= kinds.size()) throw Damage("a catch clause is not known");
      const std::string tag = kind < 2 ? fmt::format(" {}", read_unsigned(in_)) : "";
      clauses.push_back(fmt::format("({}{} {})", kinds[kind], tag, read_label()));
    }
    return join(clauses, " ");
  }

  std::string read_memory_argument() {
    constexpr std::uint64_t names_a_memory = 0x40;
    const std::uint64_t flags = read_unsigned(in_);
    if (flags >= 2 * names_a_memory) throw Damage("an alignment is too large");
    std::string text = flags >= names_a_memory ? fmt::format("memory={} ", read_unsigned(in_)) : "";
    if (const std::uint64_t offset = read_unsigned(in_, 64); offset != 0)
      text += "offset=" + maybe_address(static_cast<std::int64_t>(offset)) + ' ';
    return text + "align=" + std::to_string(std::uint64_t{1} << flags % names_a_memory);
  }

  std::string read_integer(unsigned bits) {
    const std::int64_t value = read_signed(in_, bits);
    constant_ = bits == 32 ? static_cast<std::uint32_t>(value) : static_cast<std::uint64_t>(value);
    std::optional<std::uint64_t> length;
    if (ByteReader ahead = in_; !ahead.is_at_end() && ahead.u8() == (bits == 32 ? 0x41 : 0x42))
      length = static_cast<std::uint64_t>(read_signed(ahead, bits));
    if (const auto string = spaces_.memory.string_at(*constant_, length))
      code_.uses.push_back({instruction_.offset, ReferenceKind::address, *string, true});
    return maybe_address(value);
  }

  std::string read_immediate(char kind, const Opcode& opcode) {
    switch (kind) {
      case 'b': return spaces_.types.read_block(in_);
      case 'l': return read_label();
      case 'L': return read_labels();
      case 'c': return read_catches();
      case 'f': {
        const Function& function = spaces_.function(read_unsigned(in_));
        const ReferenceKind how = opcode.name == "ref.func" ? ReferenceKind::address : ReferenceKind::call;
        code_.uses.push_back({instruction_.offset, how, function.symbol});
        return function.spelled;
      }
      case 'g': {
        const std::uint64_t index = read_unsigned(in_);
        const auto name = spaces_.global_names.find(index);
        if (name == spaces_.global_names.end()) return std::to_string(index);
        spaces_.module.spend(name->second.size());
        return fmt::format("{} ({})", index, bytecode::name(name->second));
      }
      case 't': return spaces_.types.at(read_unsigned(in_));
      case 'h': return spaces_.types.read_heap(in_);
      case 's': return spaces_.types.read_values(in_);
      case 'm': return read_memory_argument();
      case '1': return std::to_string(in_.u8());
      case 'V': return to_hex(in_.take(16));
      case 'I': return read_integer(32);
      case 'J': return read_integer(64);
      case 'F': return bytecode::float32(in_.le32());
      case 'D': return bytecode::float64(in_.little(8));
      case 'N': return "null";
      default: return std::to_string(read_unsigned(in_));
    }
  }

  void follow_control(std::string_view name, std::size_t number) {
    Code::Instruction& instruction = code_.instructions[number];
    const auto arrive = [&](std::optional<std::size_t> from, std::uint32_t at) {
      if (from) code_.instructions[*from].targets.push_back(at);
    };
    if (name == "block" || name == "try_table") {
      open_.emplace_back();
    } else if (name == "loop") {
      open_.push_back({.loop = instruction.offset});
    } else if (name == "if") {
      open_.push_back({.condition = number});
    } else if (name == "try") {
      open_.push_back({.guard = number});
    } else if (is_one_of(name, {"else", "catch", "catch_all"})) {
      Block& block = open_.back();
      arrive(name == "else" ? std::exchange(block.condition, {}) : block.guard, in_.position());
      block.branches.push_back(number);
      instruction.falls_through = false;
    } else if (name == "end" || name == "delegate") {
      arrive(open_.back().condition, instruction.offset);
      for (const std::size_t branch : open_.back().branches) arrive(branch, instruction.offset);
      open_.pop_back();
    } else {
      instruction.falls_through =
          !name.starts_with("return") &&
          !is_one_of(name, {"br", "br_table", "unreachable", "throw", "rethrow", "throw_ref"});
    }
  }

  ByteReader& in_;
  Spaces& spaces_;
  Code& code_;
  Code::Instruction instruction_;
  std::vector<Block> open_{Block()};
  std::optional<std::uint64_t> constant_;
};

}  // namespace

const Function& Spaces::function(std::uint64_t index) const {
  if (index >= functions.size()) throw Damage("it refers to a function that it lacks");
  return functions[index];
}

std::optional<std::uint64_t> read_expression(ByteReader& in, Spaces& spaces, Code& code) {
  return ExpressionReader(in, spaces, code).run();
}

}  // namespace rea::wasm
