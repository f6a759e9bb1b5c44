#include "workers/native/diff/meaning.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"
#include "workers/decompiler/c/text.h"
#include "workers/decompiler/prototype.h"
#include "workers/native/languages/languages.h"
#include "workers/native/names.h"

namespace rea::native {
namespace {

using ir::Op;
using ir::c::Entity;

const Node* unconverted(const Node* value) {
  while (value->is_extension() || value->is_truncation()) value = value->operand(0);
  return value;
}

// The line on which a message is made is not what the code does.
std::string literal_of(std::string_view text) {
  static const RE2 position(R"((\.(?:c|cc|cpp|cxx|h|hpp|m|rs|go)[:(] ?)\d+)");
  std::string plain(text);
  RE2::GlobalReplace(&plain, position, "\\1");
  return ir::c::string_literal(plain);
}

bool reads_as_signed(Op op) {
  return op == Op::slt || op == Op::sle || op == Op::sdiv || op == Op::srem || op == Op::ashr ||
         op == Op::sext;
}

bool reads_as_unsigned(Op op) {
  return op == Op::ult || op == Op::ule || op == Op::udiv || op == Op::urem || op == Op::lshr ||
         op == Op::zext;
}

}  // namespace

bool is_source_file(std::string_view text) {
  const std::size_t dot = text.rfind('.');
  return dot != text.npos && dot > 0 && text.find_first_of(" %") == text.npos &&
         is_one_of(text.substr(dot + 1),
                   {"c", "cc", "cpp", "cxx", "h", "hh", "hpp", "inc", "m", "mm", "rs", "go"});
}

MeaningWriter::MeaningWriter(const Routine& routine, const ir::c::Scope& scope,
                             ir::c::Surroundings& surroundings, Names names)
    : routine_(routine),
      variables_(routine.variables.value()),
      scope_(scope),
      surroundings_(surroundings),
      names_(names) {
  for (const Node* parameter : routine.interface.parameters) name_of(parameter);
  find_line_numbers();
}

std::optional<std::string_view> MeaningWriter::text_of(const Node* node) const {
  constexpr std::size_t shortest_telling = 4;
  if (node->op != Op::address) return std::nullopt;
  std::optional<std::string_view> text = surroundings_.at(node->number()).text;
  // Where no length was found for a string of Go or Rust, it runs on into its neighbours.
  const Literal* known = routine_.program.string_at(node->number());
  if (text && routine_.program.languages().packs_strings &&
      (known == nullptr || known->size != known->text.size()) && text->size() > 64)
    return text->substr(0, 1);
  return text && (text->size() >= shortest_telling || scope_.of(node).kind == Entity::Kind::string)
             ? text
             : std::nullopt;
}

// A number that is passed beside __FILE__, or after __func__, is likely __LINE__.
MeaningWriter::LineOperand MeaningWriter::line_operand_of(const Node* call) const {
  std::string_view own_name = routine_.program.names().at(routine_.function.start);
  if (own_name.ends_with(inferred_suffix)) own_name.remove_suffix(inferred_suffix.size());
  const auto may_be_line = [&](std::size_t index) {
    const Node* value =
        index > 0 && index < call->operands.size() ? unconverted(call->operand(index)) : nullptr;
    return value != nullptr && (value->is_constant() || value->op == Op::phi || value->op == Op::select);
  };
  if (takes_no_position(call)) return {};
  for (std::size_t index = 1; index < call->operands.size(); ++index) {
    const std::optional<std::string_view> text = text_of(call->operand(index));
    if (!text || text->empty()) continue;
    if (is_source_file(*text) && may_be_line(index + 1)) return {index + 1, index, true};
    if (is_source_file(*text) && may_be_line(index - 1)) return {index - 1, index, false};
    if (*text == own_name && may_be_line(index + 1)) return {index + 1, 0, false};
  }
  return {};
}

// Of the C library, only assertions and formatted messages do.
bool MeaningWriter::takes_no_position(const Node* call) const {
  static const RE2 reports("(?i)assert|printf|log|err|warn");
  if (call->operand(0)->op != Op::symbol) return false;
  const std::string& name = routine_.code.names[call->operand(0)->number()];
  return ir::find_prototype(name) != nullptr && !RE2::PartialMatch(name, reports);
}

// A compiler merges calls that differ only in their arguments, so a line number may come through a variable.
void MeaningWriter::find_line_numbers() {
  std::vector<const Node*> waiting;
  for (const Node* node : variables_.nodes()) {
    if (const std::size_t index = node->op == Op::call ? line_operand_of(node).line : 0)
      waiting.push_back(node->operand(index));
  }
  for (std::set<const Node*> seen; !waiting.empty();) {
    const Node* node = unconverted(waiting.back());
    waiting.pop_back();
    if (node->is_constant()) line_constants_.insert(node->number());
    if ((node->op != Op::phi && node->op != Op::select) || !seen.insert(node).second) continue;
    if (variables_.is_named(node)) line_variables_.insert(variables_.of(node));
    waiting.insert(waiting.end(), node->operands.begin() + (node->op == Op::select ? 1 : 0),
                   node->operands.end());
  }
}

// Where a callee is unknown, what was left in a register may be taken for one more argument.
std::size_t MeaningWriter::arguments_end(const Node* call) const {
  const bool is_guessed = routine_.sites[call->number()].callee == nullptr && line_operand_of(call).line == 0;
  std::size_t end = call->operands.size();
  for (; end > 1; --end) {
    const Node* last = unconverted(call->operand(end - 1));
    const bool is_line = last->is_constant() ? last->number() > 32 && line_constants_.contains(last->number())
                                             : line_variables_.contains(variables_.of(last));
    if (last->op != Op::undefined && !(is_guessed && is_line)) break;
  }
  return end;
}

std::string MeaningWriter::name_of(const Node* node) {
  const Entity& entity = scope_.of(node);
  const auto [number, is_new] = numbers_.try_emplace(&entity, numbers_.size());
  if (node->op == Op::address) {
    if (is_new) globals.push_back(node);
    // A compiler numbers the static variables of functions.
    if (!entity.name.starts_with("data_"))
      return ir::c::string_literal(entity.name.substr(0, entity.name.find('.')));
  }
  return names_ == Names::as_printed ? entity.name : fmt::format("v{}", number->second);
}

std::string MeaningWriter::trait(std::string text) {
  return line_->traits.emplace_back(std::move(text));
}

// As much of a value as any compiler would leave the same; empty if that is nothing.
std::string MeaningWriter::origin_of(const Node* value) const {
  value = unconverted(value);
  if (value->op == Op::result) value = value->operand(0);
  if (value->op == Op::parameter) return fmt::format("parameter{}", value->number());
  if (value->op == Op::call && (value->operand(0)->op == Op::address || value->operand(0)->op == Op::symbol))
    return scope_.of(value->operand(0)).name + "()";
  if (value->is_by_constant(Op::bit_and)) return fmt::format("bits {:x}", value->operand(1)->number());
  return value->op == Op::load ? "memory" : "";
}

void MeaningWriter::write(edits::CodeLine& line, const ir::Assignment& assignment) {
  line_ = &line;
  const auto& [target, source] = assignment;
  if (target != nullptr && variables_.is_named(target)) line.meaning += name_of(target) + " = ";
  if (target != nullptr && line_variables_.contains(variables_.of(target)) &&
      (target == source || !variables_.is_named(source)) && source->op == Op::select) {
    const std::string test = value(source->operand(0));
    line.meaning +=
        fmt::format("{} ? {} : {}", test, line_number(source->operand(1)), line_number(source->operand(2)));
  } else if (target != nullptr && line_variables_.contains(variables_.of(target))) {
    line.meaning += line_number(source->op == Op::copy && target == source ? source->operand(0) : source);
  } else {
    line.meaning += target == source ? operation(source) : value(source);
  }
  line.meaning += "; ";
}

bool MeaningWriter::write_test(edits::CodeLine& line, const Node* test) {
  line_ = &line;
  bool is_negated = false;
  for (; !variables_.is_named(test) && test->is_complement(); test = test->operand(0))
    is_negated = !is_negated;
  line.meaning +=
      !variables_.is_named(test) && is_comparison(test->op) ? comparison(test, is_negated) : value(test);
  return is_negated;
}

std::string MeaningWriter::line_number(const Node* node) {
  const Node* number = unconverted(node);
  if (!number->is_constant()) return value(node);
  line_numbers.push_back(number->signed_number());
  return "line";
}

std::string MeaningWriter::value(const Node* node) {
  if (variables_.is_named(node) || node->op == Op::local) return name_of(node);
  if (const std::optional<std::string_view> text = text_of(node)) return trait(literal_of(*text));
  if (node->op == Op::symbol || (node->op == Op::address && scope_.of(node).kind == Entity::Kind::function))
    return trait(ir::c::string_literal(scope_.of(node).name));
  return node->op == Op::address ? name_of(node) : operation(node);
}

std::string MeaningWriter::place(const Node* address) {
  const bool has_offset = !variables_.is_named(address) && address->is_by_constant(Op::add);
  const std::string base = value(has_offset ? address->operand(0) : address);
  return fmt::format("{} field({})", base, has_offset ? address->operand(1)->number() : 0);
}

std::string MeaningWriter::comparison(const Node* node, bool& is_negated) {
  const Node* left = node->operand(0);
  const Node* right = node->operand(1);
  Op op = node->op;
  if (op == Op::ne || op == Op::ule || op == Op::sle) {
    if (op != Op::ne) std::swap(left, right);
    op = op == Op::ne ? Op::eq : op == Op::ule ? Op::ult : Op::slt;
    is_negated = !is_negated;
  }
  if (op == Op::eq && !right->is_constant() && variables_.is_named(left) && !variables_.is_named(right))
    std::swap(left, right);
  // 9 < x is the negation of x < 10.
  const bool is_turned = left->is_constant() && (op == Op::ult || op == Op::slt);
  if (is_turned) std::swap(left, right);
  is_negated = is_negated != is_turned;
  std::string first = value(left);
  std::string second =
      right->is_constant() ? std::to_string(right->number() + (is_turned ? 1 : 0)) : value(right);
  const char relation = op == Op::eq ? '=' : '<';
  if (right->is_constant() && right->number() > 1) {
    trait(fmt::format("{} {}", relation, second));
  } else if (const std::string other = right->is_constant() ? "0" : origin_of(right);
             !other.empty() && !origin_of(left).empty()) {
    trait(fmt::format("{} {} {}", origin_of(left), relation, other));
  }
  if (op == Op::eq && !right->is_constant() && names_ == Names::by_first_use && second < first)
    std::swap(first, second);
  return fmt::format("op{}w{}({}, {})", static_cast<int>(op), left->width, first, second);
}

std::string MeaningWriter::operation(const Node* node) {
  if (node->is_constant()) {
    const auto high = static_cast<std::uint64_t>(node->constant >> 64);
    return node->width > 64 ? fmt::format("0x{:x}{:016x}", high, node->number())
                            : std::to_string(node->signed_number());
  }
  if (line_->remark.empty() && (reads_as_signed(node->op) || reads_as_unsigned(node->op)))
    line_->remark =
        fmt::format("as {}int{}_t", reads_as_signed(node->op) ? "" : "u", node->operand(0)->width);
  if (is_comparison(node->op)) {
    bool is_negated = false;
    const std::string text = comparison(node, is_negated);
    return is_negated ? "not " + text : text;
  }
  if (node->op == Op::copy) {
    const Node* copied = node->operand(0);
    if (node->constant != ir::embedded_assignment) return value(copied);
    const std::string name = name_of(copied);
    return fmt::format("({} = {})", name, operation(copied));
  }
  if (node->is_by_constant(Op::add) && node->width == routine_.convention.word &&
      node->operand(1)->signed_number() >= 8 &&
      (!variables_.is_named(node->operand(0)) ? node->operand(0)->op == Op::load
                                              : scope_.of(node->operand(0)).type->is_pointer()))
    return fmt::format("{} field({})", value(node->operand(0)), node->operand(1)->number());

  const LineOperand position = node->op == Op::call ? line_operand_of(node) : LineOperand();
  if (position.line != 0 && !position.is_sure) has_doubtful_lines = true;
  std::vector<std::string> operands;
  for (const Node* operand :
       std::span(node->operands.data(), node->op == Op::call ? arguments_end(node) : node->operands.size())) {
    const bool is_place = operands.empty() && (node->op == Op::load || node->op == Op::store);
    const bool is_line = position.line != 0 && operands.size() == position.line;
    // Nor does it matter in which folder the build took place.
    if (position.file != 0 && operands.size() == position.file) {
      operands.push_back(trait(literal_of(file_name(text_of(operand).value()))));
      continue;
    }
    operands.push_back(is_place ? place(operand) : is_line ? line_number(operand) : value(operand));
    if (node->op == Op::call && !is_line && operand->is_constant() && operand->number() > 1)
      trait(operands.back());
  }
  if (is_commutative(node->op) && names_ == Names::by_first_use) std::ranges::sort(operands);
  if (node->op == Op::intrinsic)
    operands.push_back(ir::c::string_literal(routine_.code.names[node->number()]));
  // The width of a call's result is only what this caller uses of it.
  if (node->op == Op::call) return fmt::format("call({})", join(operands));
  const bool has_mode = node->op != Op::intrinsic && !is_division(node->op);
  return fmt::format("op{}w{}m{}({})", static_cast<int>(node->op),
                     node->op == Op::store ? node->operand(1)->width : node->width,
                     has_mode ? node->number() : 0, join(operands));
}

}  // namespace rea::native
