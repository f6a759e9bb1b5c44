#include "workers/native/semantics/x86/lifter.h"

#include <algorithm>
#include <cstring>

namespace rea::native::x86 {
namespace {

constexpr std::size_t longest_instruction = 15;
constexpr std::string_view legacy_prefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
constexpr char evex_prefix = 0x62;
constexpr unsigned default_x87_control = 0x037f;

const Rules<Lifter>& all_rules() {
  static const Rules<Lifter> rules = [] {
    Rules<Lifter> all;
    for (const auto add : {add_move_rules, add_arithmetic_rules, add_bit_rules, add_control_rules,
                           add_string_rules, add_system_rules, add_x87_rules, add_vector_move_rules,
                           add_vector_shuffle_rules, add_vector_integer_rules, add_vector_float_rules})
      add(all);
    return all;
  }();
  return rules;
}

bool is_prefix(char byte) {
  constexpr int rex = 0x40;
  return legacy_prefixes.find(byte) != std::string_view::npos || (byte & 0xf0) == rex;
}

void choose_rule(Decoded& statement, std::string_view bytes) {
  const std::size_t opcode = std::min(bytes.find_first_not_of(legacy_prefixes), bytes.size() - 1);
  statement.has_size_prefix = bytes.substr(0, opcode).find('\x66') != std::string_view::npos;
  statement.has_address_prefix = bytes.substr(0, opcode).find('\x67') != std::string_view::npos;
  statement.is_vex = statement.mnemonic.starts_with('v');
  // AVX-512 and APX give familiar mnemonics other operands and meanings.
  if (bytes[opcode] == evex_prefix) return;
  const auto is_unmodelled = [](const Operand& operand) { return operand.kind >= Operand::Kind::scattered; };
  const bool stacks_segment = statement.operands[0].kind == Operand::Kind::other &&
                              (statement.mnemonic == "push" || statement.mnemonic == "pop");
  if (std::ranges::any_of(statement.operands, is_unmodelled) && !stacks_segment) return;
  statement.rule = all_rules().find(statement.mnemonic);
  if (statement.rule.lift == nullptr && statement.is_vex)
    statement.rule = all_rules().find(statement.mnemonic.substr(1));
}

// With both a size prefix and a repeat prefix that means nothing, LLVM gives operands of mixed sizes.
bool is_misread(const Decoded& statement, std::string_view bytes) {
  if (!statement.has_size_prefix || statement.rule.lift == nullptr || statement.mnemonic.ends_with("cnt"))
    return false;
  const std::size_t escape = bytes.find_first_of("\x0f\xd5");  // to the longer opcodes
  const std::string_view prefixes = bytes.substr(0, escape);
  return escape != std::string_view::npos && std::ranges::all_of(prefixes, is_prefix) &&
         prefixes.find_first_of("\xf2\xf3") != std::string_view::npos;
}

class X86Semantics final : public Semantics {
 public:
  explicit X86Semantics(Machine machine) : reader_(machine), word_(machine == Machine::x86 ? 32 : 64) {}

  void start(Builder& builder) override {
    flags_.forget();
    state_ = {};
    builder.write(x87_control, builder.constant(16, default_x87_control));
  }

  std::optional<Transfer> lift(Builder& builder, Address address, std::string_view bytes) override {
    std::size_t size = 0;
    const Decoded* statement = decode(bytes.substr(0, longest_instruction), size);
    if (statement == nullptr) return std::nullopt;
    flags_.attach(builder);
    Lifter x(builder, *statement, flags_, state_, reader_, word_);
    x.next = address + size;
    x.following = bytes.substr(size);
    x.transfer.size = static_cast<std::uint8_t>(size);
    statement->rule.lift != nullptr ? statement->rule.lift(x) : x.intrinsic();
    return x.transfer;
  }

  void flush(Builder& builder) override {
    flags_.attach(builder);
    flags_.flush();
    state_ = {};
  }

 private:
  using Encoding = std::pair<std::uint64_t, std::uint64_t>;

  // The reader is left at the instruction, for the sake of intrinsics.
  const Decoded* decode(std::string_view bytes, std::size_t& size) {
    size = reader_.decode(bytes);
    if (size == 0) return nullptr;
    std::array<std::uint64_t, 2> words{};
    std::memcpy(words.data(), bytes.data(), size);
    const Encoding encoding{words[0], words[1] | std::uint64_t{size} << 56};
    if (const auto found = known_.find(encoding); found != known_.end()) return &found->second;

    Decoded statement;
    parse(reader_.text(), statement);
    const bool began_with_lone_prefix = statement.mnemonic.empty();
    while (statement.mnemonic.empty()) {
      const std::size_t more = reader_.decode(bytes.substr(size));
      if (more == 0) return nullptr;
      size += more;
      parse(reader_.text(), statement);
    }
    choose_rule(statement, bytes.substr(0, size));
    if (is_misread(statement, bytes.substr(0, size))) return nullptr;
    if (began_with_lone_prefix) return &(prefixed_ = std::move(statement));
    if (known_.size() == most_statements_remembered) known_.clear();
    return &(known_[encoding] = std::move(statement));
  }

  AssemblyReader reader_;
  unsigned word_;
  Flags flags_{true};
  BlockState state_;
  boost::unordered_flat_map<Encoding, Decoded> known_;
  Decoded prefixed_;
};

}  // namespace

std::unique_ptr<Semantics> semantics_for(Machine machine) {
  return std::make_unique<X86Semantics>(machine);
}

}  // namespace rea::native::x86
