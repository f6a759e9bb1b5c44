#include "workers/native/decompile/routines.h"

#include <algorithm>

#include "workers/decompiler/c/inference.h"
#include "workers/decompiler/passes/passes.h"
#include "workers/decompiler/passes/stack.h"
#include "workers/native/decompile/runtime_helpers.h"

namespace rea::native {
namespace {

// Go's table does not say which convention a function in assembly keeps to, but its use of the stack does.
bool returns_on_stack(Routine& routine) {
  const GoFunction* go = routine.program.image().go_function_at(routine.function.start);
  if (go == nullptr || go->uses_registers || go->argument_bytes.value_or(0) == 0) return false;
  const auto is_argument = [&](const Node* address) {
    return ir::frame_offset(address).value_or(-1) >= routine.convention.first_stack_argument;
  };
  return !go->is_assembly || std::ranges::any_of(live_nodes(routine.code), [&](const Node* node) {
    if (node->op == ir::Op::call) return std::ranges::any_of(node->operands, is_argument);
    return (node->op == ir::Op::load || node->op == ir::Op::store) && is_argument(node->operand(0));
  });
}

// On arm64 a thread's variables lie where Android keeps the guard.
bool is_stack_guard(const Routine& routine, const Node* address) {
  if (address->op == ir::Op::symbol) return routine.code.names[address->number()] == "__stack_chk_guard";
  return address->is_by_constant(ir::Op::add) && address->operand(0)->op == ir::Op::thread_pointer &&
         address->operand(1)->is(5 * routine.convention.word / 8) &&
         (routine.program.image().machine != Machine::arm64 ||
          std::ranges::any_of(routine.sites, &CallSite::is_stack_check));
}

void promote_stack(Routine& routine) {
  const CallingConvention& convention = routine.convention;
  ir::StackRules rules{
      .word = convention.word, .first_argument = convention.first_stack_argument, .preserved = ~ir::Bits{0}};
  for (const Variable argument : convention.argument_registers()) rules.preserved &= ~bit_of(argument);
  rules.returns_in_arguments = routine.returns_on_stack = returns_on_stack(routine);
  rules.spills_after_arguments = convention.is_go && !routine.returns_on_stack;
  rules.is_guard = [&](const Node* address) { return is_stack_guard(routine, address); };
  const ir::Frame frame = ir::promote_stack(routine.code, rules);
  routine.is_unoptimized = frame.holds_parameters;
  routine.interface.word = convention.word;
  routine.interface.frame_bottom = frame.bottom;
  routine.interface.frame_top = frame.top;
  routine.interface.frame_misalignment = -convention.return_address_size & 15;
  if (!frame.takes_further_arguments) return;
  routine.signature.variadic = ir::Variadic::unknown;
  // System V's callers say in al whether any float registers need saving.
  if (routine.program.image().machine == Machine::x86_64)
    routine.code.intern(ir::Op::parameter, 64, {}, convention.results[0].number)->replacement =
        routine.code.constant(64, 8);
}

// The values that are ordered against a number below any address, and those that phis make them from.
std::set<const Node*> counts_in(const Routine& routine) {
  constexpr std::uint64_t lowest_address = 4096;
  const auto is_limit = [](const Node* node) {
    return node->is_constant() && node->number() > 1 && node->number() < lowest_address;
  };
  std::vector<const Node*> waiting;
  for (const Node* node : routine.variables->nodes()) {
    if (node->op >= ir::Op::ult && node->op <= ir::Op::sle && std::ranges::any_of(node->operands, is_limit))
      waiting.insert(waiting.end(), node->operands.begin(), node->operands.end());
  }
  std::set<const Node*> counts;
  while (!waiting.empty()) {
    const Node* node = waiting.back();
    waiting.pop_back();
    if (counts.insert(node).second && (node->op == ir::Op::phi || node->op == ir::Op::copy))
      waiting.insert(waiting.end(), node->operands.begin(), node->operands.end());
  }
  return counts;
}

// Callers learn which values are pointers, and which are signed.
void refine_signature(Routine& routine) {
  ir::c::Types types(routine.convention.word);
  ir::c::Inference inference(routine.code, *routine.variables, routine.interface, types);
  const std::set<const Node*> counts = counts_in(routine);
  for (std::size_t index = 0; index < routine.interface.parameters.size(); ++index) {
    const Node* parameter = routine.interface.parameters[index];
    // Where a length is compared with addresses, as in memmove, inference takes it for one.
    if (counts.contains(parameter) && inference.type_of(parameter)->is_pointer()) continue;
    ir::Slot& slot = routine.signature.parameters[index].slot;
    slot = inference.refined(slot, parameter);
  }
  if (routine.signature.results.size() == 1)
    routine.signature.results[0].slot = inference.result_slot(routine.code);
}

}  // namespace

Routines::Routines(const Program& program, std::unique_ptr<Semantics> semantics, CalleeReach reach,
                   std::size_t thread)
    : program_(program),
      reach_(reach),
      semantics_(std::move(semantics)),
      native_(convention_of(program.image(), false)),
      go_(convention_of(program.image(), true)),
      thread_(thread) {
  declared_.emplace(thread_local_lookup, thread_local_lookup_signature(native_));
}

Routines::Routines(const Routines& first, std::size_t thread)
    : Routines(first.program_, make_semantics(first.program_.image().machine), first.reach_, thread) {
  inferred_ = first.inferred_;
}

const CallingConvention& Routines::convention_for(const Function& function) const {
  return program_.image().go_function_at(function.start) != nullptr ? go_ : native_;
}

std::unique_ptr<Routine> Routines::analyse(const Function& function, ir::Bits wanted) {
  premises_.clear();
  return analyse(function, reach_.depth, true, wanted);
}

std::unique_ptr<Routine> Routines::analyse_alone(const Function& function) {
  premises_.clear();
  return analyse(function, 0, true, 0);
}

std::unique_ptr<Routine> Routines::analyse(const Function& function, unsigned depth, bool asks_all,
                                           ir::Bits wanted) {
  auto routine = std::make_unique<Routine>(program_, function, convention_for(function), thread_);
  ir::Function& code = routine->code;
  lift(*routine, *semantics_, *this, depth, asks_all);
  resolve(*routine);
  bind_arguments(*routine, *this);
  ir::tidy(code);
  promote_stack(*routine);
  resolve(*routine);
  const ResultUse use = result_use(*routine, *semantics_);
  choose_results(*routine, wanted | use.read, use.is_never_read);
  ir::recover_copies(code);
  ir::tidy(code);
  ir::narrow(code);
  bind_results(*routine);
  ir::tidy(code);
  ir::optimize(code);
  find_parameters(*routine);
  routine->variables.emplace(code);
  return routine;
}

const Signature* Routines::declared(std::string_view name, const CallingConvention& convention) {
  if (convention.is_go) return nullptr;
  auto known = declared_.find(name);
  if (known == declared_.end()) {
    const ir::Prototype* prototype = ir::find_prototype(name);
    known = declared_
                .emplace(name, prototype != nullptr ? std::optional(declared_signature(*prototype, native_))
                                                    : std::nullopt)
                .first;
  }
  return known->second ? &*known->second : nullptr;
}

const Signature* Routines::inferred(const Function& function, unsigned depth) {
  const Signature* signature = signature_of(function, depth);
  premises_.emplace_back(&function, signature);
  return signature;
}

const Signature* Routines::signature_of(const Function& function, unsigned depth) {
  if (depth == 0) return nullptr;
  const std::optional<Signature>& signature = inference_of(function, depth).signature;
  return signature ? &*signature : nullptr;
}

const InferredSignatures::Inference& Routines::inference_of(const Function& function, unsigned depth) {
  const InferredSignatures::ByDepth known = inferred_->of(function);
  if (const auto same = known.find(depth); same != known.end()) return *same->second;
  // What was found at another depth holds at this one too, if the callees look the same from here.
  const auto still_holds = [&](const auto& premise) {
    const Signature* now = signature_of(*premise.first, depth - 1);
    return now == premise.second || (now != nullptr && premise.second != nullptr && *now == *premise.second);
  };
  for (const auto& [other_depth, other] : known) {
    if (std::ranges::all_of(other->premises, still_holds)) return inferred_->add(function, depth, other);
  }
  InferredSignatures::Premises callers_premises = std::exchange(premises_, {});
  auto inference = std::make_shared<InferredSignatures::Inference>();
  inference->signature = infer(function, depth - 1);
  inference->premises = std::exchange(premises_, std::move(callers_premises));
  return inferred_->add(function, depth, std::move(inference));
}

std::optional<Signature> Routines::infer(const Function& function, unsigned depth) {
  if (auto helper = helper_signature(program_, function.start, convention_for(function))) return helper;
  if (function.end - function.start > reach_.most_bytes && !convention_for(function).is_go)
    return std::nullopt;
  try {
    const auto routine = analyse(function, depth, false, 0);
    refine_signature(*routine);
    if (!routine->returns_on_stack) return std::move(routine->signature);
  } catch (const ir::GiveUp&) {
    const GoFunction* go = program_.image().go_function_at(function.start);
    if (go == nullptr || go->uses_registers) return std::nullopt;
  }
  const Place block{static_cast<std::uint32_t>(ir::first_stack_parameter + go_.first_stack_argument), 0};
  return Signature{.parameters = {{block, {ir::Slot::Kind::pointer, go_.word}}}};
}

std::size_t Routines::usual_arguments(Address import, const CallingConvention& convention) {
  return usual_arguments_.count(import, convention);
}

}  // namespace rea::native
