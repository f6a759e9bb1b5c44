// javac turns a switch on strings into one on their hashes, and a switch on an enum into one on a table that
// another class fills.

#include <algorithm>
#include <set>

#include "workers/decompiler/ir/graph.h"
#include "workers/jvm/class_file/jvm_opcodes.h"
#include "workers/jvm/decompile/java_text.h"
#include "workers/jvm/decompile/passes.h"
#include "workers/jvm/dex/dalvik_opcodes.h"
#include "workers/jvm/names.h"
#include "workers/streams/bytes.h"

namespace rea::jvm {
namespace {

class StringSwitch {
 public:
  StringSwitch(MethodIr& method, Block* block) : method_(method), block_(block) {}

  bool recover() {
    if (!method_.calls(block_->values[0], "java/lang/String", "hashCode") ||
        block_->values[0]->operands.size() != 1)
      return false;
    subject_ = block_->values[0]->operand(0);
    Block* otherwise = block_->successors[0];
    if (!MethodIr::is_variable(subject_) ||
        !std::ranges::all_of(block_->cases, [&](const ir::Case& each) { return add_tests(each); }) ||
        arms_.empty())
      return false;
    // The tests are cut off, and go when the blocks are next ordered.
    ir::jump_only_to(block_, otherwise);
    block_->exit = Exit::dispatch;
    std::vector<std::string> labels;
    for (auto& [text, arm] : arms_) {
      add_case(static_cast<std::int64_t>(labels.size()), arm);
      labels.push_back(std::move(text));
    }
    block_->values = {labelled(method_, subject_, string_type, std::move(labels))};
    ir::order_blocks(method_.function);
    skip_second_switch();
    return true;
  }

  static Node* labelled(MethodIr& method, Node* subject, Type type, std::vector<std::string> labels) {
    Node* node = method.make({.kind = Operation::Kind::selector, .type = type, .wanted = {type}}, {subject});
    method.case_labels[node] = std::move(labels);
    return node;
  }

 private:
  // Nothing for a string that is not ASCII.
  static std::optional<std::int32_t> hash_of(std::string_view text) {
    std::uint32_t hash = 0;
    for (const char each : text) {
      if ((each & 0x80) != 0) return std::nullopt;
      hash = hash * 31 + static_cast<std::uint32_t>(each);
    }
    return static_cast<std::int32_t>(hash);
  }

  bool add_tests(const ir::Case& hash) {
    for (Block* test = block_->successors[hash.successor]; test != block_->successors[0];) {
      if (test->exit != Exit::branch || !test->assignments.empty() || test->predecessors.size() != 1 ||
          test->region != block_->region)
        return false;
      const Node* condition = test->values[0];
      if (!method_.is(condition, Operation::Kind::test) || method_.operation(condition)->number > 1 ||
          !condition->operand(1)->is(0))
        return false;
      const Node* call = condition->operand(0);
      if (!method_.calls(call, "java/lang/String", "equals") || call->operands.size() != 2 ||
          call->operand(0) != subject_ || call->operand(1)->op != Op::symbol)
        return false;
      const std::string_view text = method_.operation(call->operand(1))->constant->text;
      method_.function.spend(text.size() * 16);
      if (hash_of(text) != hash.value || !seen_.insert(text).second) return false;
      const std::size_t if_unequal = method_.operation(condition)->number;
      arms_.emplace_back(string_literal(text), test->successors[1 - if_unequal]);
      test = test->successors[if_unequal];
    }
    return true;
  }

  void add_case(std::int64_t value, Block* arm) {
    method_.function.spend(block_->successors.size());
    if (!ir::has_edge(block_, arm)) ir::connect(block_, arm);
    const auto index = std::ranges::find(block_->successors, arm) - block_->successors.begin();
    block_->cases.push_back({value, static_cast<std::uint32_t>(index)});
  }

  // Each arm only sets a number, on which the switch of the source then dispatches.
  void skip_second_switch() {
    Block* otherwise = block_->successors[0];
    Block* second = otherwise->exit == Exit::jump ? otherwise->successors[0] : otherwise;
    method_.count_mentions();
    if (second->exit != Exit::dispatch || !second->assignments.empty() || second == block_ ||
        second->region != block_->region || second->predecessors.size() != block_->successors.size())
      return;
    const Node* number = second->values[0];
    if (!MethodIr::is_variable(number) || method_.variable(number).reads != 1) return;
    std::vector<Block*> targets;
    for (const Block* arm : block_->successors) {
      const auto& sets = arm == second ? block_->assignments : arm->assignments;
      if (sets.empty() || sets.back().target != number || !sets.back().value->is_constant() ||
          (arm != second && (sets.size() != 1 || arm->successors != std::vector{second})))
        return;
      method_.function.spend(second->cases.size());
      const auto found =
          std::ranges::find(second->cases, sets.back().value->signed_number(), &ir::Case::value);
      targets.push_back(second->successors[found != second->cases.end() ? found->successor : 0]);
    }
    if (std::ranges::count(targets, targets[0]) == std::ssize(targets) ||
        std::ranges::count(targets, second) > 0)
      return;
    // In the order of their code, which is that of the source.
    std::vector<ir::Case> cases = std::exchange(block_->cases, {});
    std::ranges::stable_sort(cases, {}, [&](const ir::Case& each) { return targets[each.successor]->start; });
    for (Block* arm : std::exchange(block_->successors, {})) ir::forget_predecessor(arm, block_);
    ir::connect(block_, targets[0]);
    std::vector<std::string>& labels = method_.case_labels.at(block_->values[0]);
    const std::vector<std::string> texts = std::exchange(labels, {});
    for (const ir::Case& each : cases) {
      add_case(std::ssize(labels), targets[each.successor]);
      labels.push_back(texts[each.value]);
    }
    ir::order_blocks(method_.function);
  }

  MethodIr& method_;
  Block* block_;
  Node* subject_ = nullptr;
  std::vector<std::pair<std::string, Block*>> arms_;
  std::set<std::string_view> seen_;
};

// From each `table[Kind.NAME.ordinal()] = number` in the static initializer of the table's class.
std::map<std::int64_t, std::string_view> names_in_table(MethodIr& method, const MemberRef& table,
                                                        const Code& code) {
  std::map<std::int64_t, std::string_view> names;
  const std::vector<Instruction>& all = code.instructions;
  const Constant* filled = nullptr;
  const Constant* member = nullptr;
  std::map<std::uint32_t, std::int64_t> numbers;  // by register
  for (std::size_t index = 0; index + 1 < all.size(); ++index) {
    const Instruction& each = all[index];
    if (each.has_literal) numbers[each.registers[0]] = each.literal;
    if (each.constant == nullptr) continue;
    if (each.constant->kind == Constant::Kind::field)
      (each.constant->member.descriptor == "[I" ? filled : member) = each.constant;
    if (each.constant->member.name != "ordinal" || filled == nullptr || filled->member != table ||
        member == nullptr)
      continue;
    const Instruction* next = &all[index + 1];
    std::int64_t number = next->has_literal ? next->literal : next->opcode - op::iconst_0;
    if (method.is_dalvik()) {
      for (const auto* end = &all[std::min(index + 3, all.size() - 1)];
           next != end && next->opcode != dalvik::aput; ++next) {
        if (next->has_literal) numbers[next->registers[0]] = next->literal;
      }
      number = numbers[next->registers[0]];
    }
    // javac counts up from 1. Anything else is not its table.
    if (number != std::ssize(names) + 1) return {};
    names[number] = member->member.name;
  }
  return names;
}

bool recover_enum_switch(MethodIr& method, Block* block) try {
  const Node* element = block->values[0];
  if (!method.is(element, Operation::Kind::read_element)) return false;
  const Node* field = element->operand(0);
  const Node* ordinal = element->operand(1);
  if (!method.is(field, Operation::Kind::read_field) || !field->operands.empty() ||
      !method.calls(ordinal, "", "ordinal") || ordinal->operands.size() != 1)
    return false;
  const MemberRef& table = method.operation(field)->constant->member;
  const auto* initializer = method.program.hierarchy().resolve({table.owner, "<clinit>", "()V"}).definition;
  if (!table.name.starts_with("$SwitchMap$") || initializer == nullptr) return false;
  const JavaProgram::FoundMethod found = method.program.method_at(initializer->address);
  if (found.method.code_offset == 0 || found.source->machine != method.found.source->machine) return false;
  method.function.spend(std::size_t{64} * found.method.code_size +
                        (method.is_dalvik() ? 0 : found.source->bytes.size()));
  const auto names =
      names_in_table(method, table, found.source->code(found.owner, found.method, DebugNames::skip));
  if (!std::ranges::all_of(block->cases, [&](const ir::Case& each) {
        return each.successor == 0 || names.contains(each.value);
      }))
    return false;
  std::vector<std::string> labels(1);
  for (const auto& [number, name] : names) labels.push_back(identifier(name));
  block->values = {StringSwitch::labelled(method, ordinal->operand(0), method.operation(ordinal)->wanted[0],
                                          std::move(labels))};
  return true;
} catch (const Damage&) {
  return false;
}

}  // namespace

bool recover_labelled_switches(MethodIr& method) {
  bool has_changed = false;
  // Recovering one drops blocks.
  for (std::size_t index = 0; index < method.function.blocks.size(); ++index) {
    Block* block = method.function.blocks[index];
    if (block->exit == Exit::dispatch)
      has_changed |= StringSwitch(method, block).recover() || recover_enum_switch(method, block);
  }
  return has_changed;
}

}  // namespace rea::jvm
