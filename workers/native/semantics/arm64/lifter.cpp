#include "workers/native/semantics/arm64/lifter.h"

#include <algorithm>
#include <cstring>

namespace rea::native::arm64 {
namespace {

const RuleSets& all_rules() {
  static const RuleSets rules = [] {
    RuleSets all;
    for (const auto add : {add_arithmetic_rules, add_bit_rules, add_control_rules}) add(all.general);
    for (const auto add :
         {add_float_rules, add_vector_move_rules, add_vector_integer_rules, add_vector_resizing_rules})
      add(all.vector);
    add_memory_rules(all);
    add_system_rules(all);
    return all;
  }();
  return rules;
}

Rules<Lifter>::Rule rule_for(const Statement& statement) {
  const RuleSets& rules = all_rules();
  if (!statement.names.empty()) return rules.named.find(statement.mnemonic);
  if (std::ranges::none_of(statement.operands, &Operand::is_vector))
    return rules.general.find(statement.mnemonic);
  // The IR has no half precision.
  const auto has_halves = [](const Operand& operand) { return operand.is_vector() && operand.width == 16; };
  const bool is_float = statement.mnemonic.starts_with('f') || statement.mnemonic.ends_with("cvtf");
  if (is_float && std::ranges::any_of(statement.operands, has_halves)) return {};
  return rules.vector.find(statement.mnemonic);
}

class Arm64Semantics final : public Semantics {
 public:
  void start(Builder&) override { flags_.forget(); }

  std::optional<Transfer> lift(Builder& builder, Address address, std::string_view bytes) override {
    bytes = bytes.substr(0, 4);
    const Decoded* statement = bytes.size() == 4 ? decode(bytes) : nullptr;
    if (statement == nullptr) return std::nullopt;
    flags_.attach(builder);
    Lifter x(builder, *statement, flags_, reader_, bytes, address);
    statement->rule.lift != nullptr ? statement->rule.lift(x) : x.intrinsic();
    return x.transfer;
  }

  void flush(Builder& builder) override {
    flags_.attach(builder);
    flags_.flush();
  }

 private:
  const Decoded* decode(std::string_view bytes) {
    std::uint32_t encoding = 0;
    std::memcpy(&encoding, bytes.data(), sizeof encoding);
    if (const auto found = known_.find(encoding); found != known_.end()) return &found->second;
    if (reader_.decode(bytes) == 0) return nullptr;
    if (known_.size() == most_statements_remembered) known_.clear();
    Decoded& statement = known_[encoding];
    parse(reader_.text(), statement);
    statement.rule = rule_for(statement);
    return &statement;
  }

  AssemblyReader reader_{Machine::arm64};
  Flags flags_{false};
  boost::unordered_flat_map<std::uint32_t, Decoded> known_;
};

}  // namespace

std::unique_ptr<Semantics> semantics() {
  return std::make_unique<Arm64Semantics>();
}

}  // namespace rea::native::arm64
