#include "workers/native/diff/function_forms.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/words.h"
#include "workers/decompiler/c/function_writer.h"
#include "workers/edits/tokens.h"
#include "workers/native/assembly.h"
#include "workers/native/decompile/program_view.h"
#include "workers/native/decompile/routines.h"
#include "workers/native/diff/meaning.h"

namespace rea::native {
namespace {

// With more, most of the time would go on functions that did not change.
constexpr CalleeReach compared_reach{.depth = 2, .most_bytes = 384};

class RenamingView final : public ir::c::Surroundings {
 public:
  RenamingView(const Program& program, const NamedBuild::Rename& rename)
      : view_(program, false), rename_(rename) {}

  ir::c::Referent at(Address address) override {
    const auto [known, is_new] = referents_.try_emplace(address);
    ir::c::Referent& referent = known->second;
    if (is_new) referent = view_.at(address);
    if (is_new && referent.is_function) referent.name = rename_(address, std::move(referent.name));
    return referent;
  }
  std::string spelling(std::string_view name) override { return view_.spelling(name); }

 private:
  ProgramView view_;
  const NamedBuild::Rename& rename_;
  std::map<Address, ir::c::Referent> referents_;
};

constexpr std::int64_t least_buffer = 32;

const ir::Block* past_empty_blocks(const ir::Block* block) {
  for (int steps = 0; steps < 8 && block->exit == ir::Exit::jump && block->assignments.empty(); ++steps)
    block = block->successors[0];
  return block;
}

// Blocks are numbered as they are first met, going by what branches test and not by where blocks lie.
void describe_graph(FunctionForms& forms, const Routine& routine, const ir::c::Scope& scope,
                    ir::c::Surroundings& view) {
  MeaningWriter writer(routine, scope, view, MeaningWriter::Names::by_first_use);
  edits::CodeLine all;
  std::vector<const ir::Block*> blocks{routine.code.blocks[0]};
  std::map<const ir::Block*, std::size_t> numbers{{blocks[0], 0}};
  const auto lead_to = [&](const ir::Block* block) {
    const auto [number, is_new] = numbers.try_emplace(past_empty_blocks(block), blocks.size());
    if (is_new) blocks.push_back(number->first);
    all.meaning += fmt::format(" to {}", number->second);
  };
  for (std::size_t next = 0; next < blocks.size(); ++next) {
    const ir::Block& block = *blocks[next];
    for (const ir::Assignment& assignment : block.assignments) writer.write(all, assignment);
    all.meaning += fmt::format("exit{} ", static_cast<int>(block.exit));
    std::vector<ir::Block*> successors = block.successors;
    if (block.exit == ir::Exit::branch) {
      if (writer.write_test(all, block.values[0])) std::ranges::reverse(successors);
    } else {
      for (Node* value : block.values) writer.write(all, {nullptr, value});
    }
    std::vector<ir::Case> cases = block.cases;
    std::ranges::sort(cases, {}, &ir::Case::value);
    for (const ir::Case& each : cases) {
      all.meaning += fmt::format(" case {}", each.value);
      lead_to(successors[each.successor]);
    }
    if (!cases.empty()) successors.resize(1);
    std::ranges::for_each(successors, lead_to);
  }
  for (const auto& [offset, node] : scope.frame()) {
    if (scope.of(node).size >= least_buffer) forms.buffers.push_back(scope.of(node).size);
  }
  std::ranges::sort(forms.buffers, std::greater());
  forms.has_doubtful_lines = writer.has_doubtful_lines;
  forms.graph = sha256(all.meaning);
  forms.line_numbers = std::move(writer.line_numbers);
  for (const Node* node : writer.globals) {
    const ir::c::Entity& entity = scope.of(node);
    const auto size = static_cast<unsigned>(entity.type->size());
    forms.data.push_back(
        {node->number(), entity.name, static_cast<std::uint64_t>(entity.size),
         entity.type->is_record() ? (size % 4 == 0 ? 4U : 1U) : std::clamp(std::bit_floor(size), 1U, 8U)});
  }
}

edits::Words made_up_names(const Routine& routine, const ir::c::Scope& scope) {
  edits::Words names;
  for (const Node* node : routine.interface.parameters) names.insert(scope.of(node).name);
  for (const Node* node : routine.variables->nodes()) {
    if (routine.variables->is_named(node) || node->op == ir::Op::local) names.insert(scope.of(node).name);
  }
  for (const Node* node : scope.globals()) {
    if (scope.of(node).name.starts_with("data_")) names.insert(scope.of(node).name);
  }
  return names;
}

edits::Code code_of(const Routine& routine, ir::c::FunctionWriter& function, ir::c::Surroundings& view) {
  const ir::c::Scope& scope = function.scope();
  MeaningWriter writer(routine, scope, view, MeaningWriter::Names::as_printed);
  edits::Code code{.made_up_names = made_up_names(routine, scope)};
  std::map<std::string, std::int64_t, std::less<>> buffers;
  for (const auto& [offset, node] : scope.frame()) buffers[scope.of(node).name] = scope.of(node).size;

  for (ir::c::Line& written : function.write(view.at(routine.function.start).name, {})) {
    edits::CodeLine line{std::move(written.text)};
    const edits::Tokens tokens = edits::tokens_of(line.text);
    if (code.lines.empty()) {
      line.meaning = "function";
      for (const Node* parameter : routine.interface.parameters)
        line.meaning += " " + writer.name_of(parameter);
    } else if (written.is_declaration) {
      // Types are guessed, and what they would show is in the meaning of the statements.
      const auto name =
          std::ranges::find_if(tokens, [&](const edits::Token& each) { return buffers.contains(each.text); });
      if (name == tokens.end() || buffers.find(name->text)->second < least_buffer) continue;
      line.meaning = fmt::format("buffer {} {}", name->text, buffers.find(name->text)->second);
    } else if (!written.evaluated.empty()) {
      const auto keyword = std::ranges::find_if(tokens, [](const edits::Token& each) {
        return is_one_of(each.text, {"if", "while", "for", "switch", "return"});
      });
      if (keyword != tokens.end()) line.meaning = fmt::format("{} ", keyword->text);
      for (const ir::Assignment& assignment : written.evaluated) writer.write(line, assignment);
    } else {
      for (const edits::Token& token : tokens) {
        if (token.text.starts_with("label")) code.made_up_names.emplace(token.text);
      }
    }
    code.lines.push_back(std::move(line));
  }
  return code;
}

}  // namespace

NamedBuild::NamedBuild(const Program& program, Rename rename)
    : program_(program), rename_(std::move(rename)) {
  if (std::unique_ptr<Semantics> semantics = make_semantics(program.image().machine))
    routines_ = std::make_unique<Routines>(program, std::move(semantics), compared_reach);
}

NamedBuild::~NamedBuild() = default;

std::string NamedBuild::name_at(Address address) const {
  return RenamingView(program_, rename_).at(address).name;
}

std::optional<FunctionForms> NamedBuild::forms_of(Address address, Effort effort) try {
  const Function* function = program_.function_holding(address);
  if (!routines_ || function == nullptr) return std::nullopt;
  const std::unique_ptr<Routine> routine =
      effort == Effort::glance ? routines_->analyse_alone(*function) : routines_->analyse(*function);
  RenamingView view(program_, rename_);
  ir::c::Unit unit(program_.image().word_size * 8, view, false);
  ir::c::FunctionWriter writer(routine->code, routine->variables.value(), routine->interface, unit);
  FunctionForms forms;
  describe_graph(forms, *routine, writer.scope(), view);
  if (effort == Effort::full) forms.code = code_of(*routine, writer, view);
  forms.unreached = routine->unreached;
  return forms;
} catch (const ir::GiveUp&) {
  return std::nullopt;
}

edits::Code NamedBuild::assembly_of(Address address) const {
  edits::Code code;
  const Function* function = program_.function_holding(address);
  if (function == nullptr) return code;
  for (std::string& line : AssemblyWriter(program_, *function, AssemblyWriter::Purpose::diffing).lines())
    code.lines.push_back({std::move(line)});
  return code;
}

}  // namespace rea::native
