// Which registers and stack slots a call passes: by the callee's signature, or else by what the caller
// prepares.

#include <algorithm>

#include "workers/decompiler/ir/expressions.h"
#include "workers/decompiler/passes/stack.h"
#include "workers/native/decompile/register_values.h"

namespace rea::native {
namespace {

using ir::Op;
using ir::Slot;

constexpr std::size_t most_arguments = 64;

class Binding {
 public:
  Binding(Routine& routine, Callees& callees)
      : routine_(routine),
        convention_(routine.convention),
        callees_(callees),
        code_(routine.code),
        make_(code_),
        registers_(convention_.argument_registers()) {}

  void run() {
    std::vector<Node*> unknown;
    for (ir::Block* block : code_.blocks) {
      for (Node* call : std::vector(block->effects)) {
        if (call->op != Op::call) continue;
        CallSite& site = routine_.sites[call->number()];
        check_jump(call, site);
        if (site.callee == nullptr && call->operand(0)->op == Op::symbol)
          site.callee = callees_.declared(code_.names[call->operand(0)->number()], convention_);
        if (const auto passed = known_arguments(call, site)) {
          bind(call, *passed);
        } else {
          unknown.push_back(call);
        }
      }
    }
    find_own_parameters(unknown);
    for (Node* call : unknown) bind(call, guess(call, routine_.sites[call->number()]));
  }

 private:
  // What leaves with the frame still in place is no call, but a jump to a place that could not be found.
  void check_jump(const Node* call, const CallSite& site) const {
    const auto offset = ir::frame_offset(call->operand(1));
    const bool adds_to_table =
        call->operand(0)->op == Op::add &&
        ir::mentions(call->operand(0), [](const Node* node) { return node->op == Op::address; });
    const bool is_computed = call->operand(0)->op != Op::address && call->operand(0)->op != Op::symbol;
    if (site.is_jump && is_computed && ((offset && *offset < 0) || adds_to_table))
      throw ir::GiveUp("it jumps to a place that is computed in a way that is not understood");
  }

  [[nodiscard]] bool is_open(const CallSite& site) const {
    const auto is_integer = [&](const Passed& each) {
      return std::ranges::find(convention_.integers, each.place) != convention_.integers.end();
    };
    return site.callee != nullptr && site.callee->is_open &&
           std::ranges::all_of(site.callee->parameters, is_integer);
  }

  [[nodiscard]] Node* in_register(const Node* call, Variable place) const {
    return call->operand(2 + (std::ranges::find(registers_, place) - registers_.begin()));
  }

  Node* stack_address(const Node* call, Place place) {
    return make_.plus(call->operand(1), place.number - ir::first_stack_parameter);
  }

  // What the block last stored there since its previous call.
  Node* stored_for(const Node* call, Place place) {
    Node* address = stack_address(call, place);
    const std::vector<Node*>& effects = call->block->effects;
    for (auto effect = std::next(std::ranges::find(effects.rbegin(), effects.rend(), call));
         effect != effects.rend() && (*effect)->op != Op::call; ++effect) {
      code_.spend(1);
      if ((*effect)->op != Op::store) continue;
      const Node* gap = make_.sub(address, (*effect)->operand(0));
      if (gap->is_constant() && gap->constant < (*effect)->operand(1)->width / 8U)
        return (*effect)->operand(1);
    }
    return nullptr;
  }

  std::optional<std::vector<Passed>> known_arguments(const Node* call, const CallSite& site) {
    if (!site.selector.empty()) {
      // The stub sets the second argument itself.
      const auto count =
          std::min<std::size_t>(std::ranges::count(site.selector, ':') + 2, convention_.integers.size());
      std::vector<Passed> passed;
      for (std::size_t index = 0; index < count; ++index) {
        if (index != 1) passed.push_back({convention_.integers[index], {Slot::Kind::bits, convention_.word}});
      }
      return passed;
    }
    if (site.callee == nullptr || is_open(site)) return std::nullopt;
    std::vector<Passed> passed = site.callee->parameters;
    if (site.callee->variadic == ir::Variadic::no) return passed;
    if (site.callee->is_declared) return with_format_arguments(call, passed, site.callee->variadic);
    // One of the program's own that is given a format is taken for a printf.
    for (std::size_t count = 1; count < std::min(passed.size(), convention_.integers.size()); ++count) {
      const std::vector<Passed> named(passed.begin(), passed.begin() + static_cast<std::ptrdiff_t>(count));
      const auto all = with_format_arguments(call, named, ir::Variadic::printf);
      if (all && all->size() > count && all->size() >= count_fresh(call, convention_.integers)) return all;
    }
    return std::nullopt;
  }

  // The last of `passed` is the format.
  std::optional<std::vector<Passed>> with_format_arguments(const Node* call, std::vector<Passed> passed,
                                                           ir::Variadic kind) {
    if (kind == ir::Variadic::unknown) return std::nullopt;
    const Image& image = routine_.program.image();
    const Place last = passed.back().place;
    const Node* format =
        last.number < ir::first_stack_parameter ? in_register(call, last) : stored_for(call, last);
    const Section* section =
        format != nullptr && format->op == Op::address ? image.section_at(format->number()) : nullptr;
    std::vector<ir::Declared> types;
    if (section == nullptr || section->permissions.write ||
        !add_format_arguments(c_string(image.bytes_from(format->number())), kind, types) ||
        types.size() > most_arguments)
      return std::nullopt;
    ArgumentPlaces places(convention_);
    for (const Passed& named : passed) places.next(named.slot);
    for (const ir::Declared type : types) passed.push_back(places.next(convention_.slot_for(type), true));
    return passed;
  }

  // A register that is untouched since the entry is an argument only if this function is known to have it.
  void find_own_parameters(const std::vector<Node*>& unknown) {
    if (unknown.empty()) return;
    is_needed_ = ir::NodeMap<char>(code_);
    for (const Node* call : unknown) is_needed_[call] = 1;
    for (const ir::Block* block : code_.blocks) {
      for (Node* effect : block->effects) mark_needed(is_needed_, effect);
      if (block->exit != ir::Exit::give_back && !block->values.empty())
        mark_needed(is_needed_, block->values[0]);
    }
    for (const Node* call : unknown) {
      mark_needed(is_needed_, call->operand(0));
      for (const Variable argument : registers_) {
        if ((routine_.sites[call->number()].fresh & bit_of(argument)) != 0)
          mark_needed(is_needed_, in_register(call, argument));
      }
    }
  }

  [[nodiscard]] bool is_own_parameter(const std::vector<Variable>& registers, std::size_t index) {
    return std::any_of(registers.begin() + static_cast<std::ptrdiff_t>(index), registers.end(),
                       [&](Variable later) {
                         return is_needed_[code_.intern(Op::parameter, later.width, {}, later.number)] != 0;
                       });
  }

  [[nodiscard]] bool has_leftover(Node* value) const {
    return std::ranges::any_of(sources_of(code_, value),
                               [&](const Node* source) { return is_leftover(routine_, source); });
  }

  // arm64 says in a register of its own where a large result goes.
  [[nodiscard]] bool passes_result_address(const Node* call, const CallSite& site) const {
    if (!convention_.result_address || (site.fresh & bit_of(*convention_.result_address)) == 0) return false;
    const Node* value = in_register(call, *convention_.result_address);
    return value != call->operand(0) && !value->is_constant() && value->op != Op::zext;
  }

  [[nodiscard]] std::size_t count_fresh(const Node* call, const std::vector<Variable>& registers) const {
    const auto last = std::find_if(registers.rbegin(), registers.rend(), [&](Variable each) {
      return (routine_.sites[call->number()].fresh & bit_of(each)) != 0 &&
             in_register(call, each) != call->operand(0) && !has_leftover(in_register(call, each));
    });
    return registers.rend() - last;
  }

  // The first `usual` are arguments even if they are untouched since the entry.
  std::size_t count_prepared(const Node* call, const std::vector<Variable>& registers,
                             std::size_t usual = 0) {
    std::size_t count = count_fresh(call, registers);
    for (; count < registers.size(); ++count) {
      Node* value = in_register(call, registers[count]);
      const auto may_be_meant = [&](const Node* source) {
        if (source->op == Op::parameter && source->constant == registers[count].number)
          return count < usual || is_own_parameter(registers, count);
        const bool is_float = registers[count].width == 128;
        // An unknown function is taken to give what it was given.
        if (source->op == Op::result && source->operand(0)->op == Op::call) {
          const CallSite& earlier = routine_.sites[source->operand(0)->number()];
          if (earlier.callee == nullptr) return count == 0 && earlier.passes_floats == is_float;
        }
        if (!is_float) return !is_leftover(routine_, source);
        return (source->op >= Op::fadd && source->op <= Op::float_to_float) ||
               promised_result(routine_, source) != nullptr;
      };
      if (value == call->operand(0) || !std::ranges::all_of(sources_of(code_, value), may_be_meant)) break;
    }
    return count;
  }

  std::vector<Passed> guess(const Node* call, CallSite& site) {
    const bool is_variadic = site.callee != nullptr && site.callee->is_declared;
    std::vector<Passed> passed =
        is_variadic || is_open(site) ? site.callee->parameters : std::vector<Passed>();
    ArgumentPlaces places(convention_);
    for (const Passed& named : passed) places.next(named.slot);
    const bool is_unknown_import = !is_variadic && routine_.program.import_behind(site.target) != nullptr;
    const std::size_t integers =
        count_prepared(call, convention_.integers,
                       is_unknown_import ? callees_.usual_arguments(site.target, convention_) : 0);
    const std::size_t floats = count_prepared(call, convention_.floats);
    if (site.is_jump && std::max(integers, passed.size()) < convention_.integers.size()) {
      const Variable next = convention_.integers[std::max(integers, passed.size())];
      routine_.signature.is_open |=
          in_register(call, next)->op == Op::parameter && in_register(call, next)->constant == next.number;
    }
    const ir::NodeMap<ir::Bits> nothing_known(code_);
    const auto add = [&](Slot::Kind kind, const std::vector<Variable>& registers, std::size_t count) {
      const Passed next = ArgumentPlaces(places).next({kind, convention_.word}, is_variadic);
      if (static_cast<std::size_t>(std::ranges::find(registers, next.place) - registers.begin()) >= count)
        return false;
      passed.push_back(
          places.next({kind, std::max(meant_width(routine_, in_register(call, next.place), nothing_known),
                                      is_variadic && kind == Slot::Kind::floating ? 64U : 8U)},
                      is_variadic));
      return true;
    };
    const auto is_float_here = [&] {
      return passed.size() < floats && (site.fresh & bit_of(convention_.floats[passed.size()])) != 0;
    };
    while (convention_.is_positional &&
           (is_float_here() ? add(Slot::Kind::floating, convention_.floats, floats)
                            : add(Slot::Kind::bits, convention_.integers, std::max(integers, floats))))
      continue;
    while (add(Slot::Kind::bits, convention_.integers, integers)) continue;
    while (!convention_.is_positional && add(Slot::Kind::floating, convention_.floats, floats))
      site.passes_floats = true;
    while (passed.size() < most_arguments) {
      const Passed next = places.next({Slot::Kind::bits, convention_.word}, is_variadic);
      const Node* stored =
          next.place.number >= ir::first_stack_parameter ? stored_for(call, next.place) : nullptr;
      if (stored == nullptr || is_leftover(routine_, stored)) break;
      passed.push_back({{next.place.number, std::min<unsigned>(stored->width, convention_.word)},
                        {Slot::Kind::bits, std::min<unsigned>(stored->width, convention_.word)}});
    }
    for (Passed& each : passed)
      each.is_used &=
          each.place.number >= ir::first_stack_parameter || !has_leftover(in_register(call, each.place));
    if (!is_variadic && passes_result_address(call, site))
      passed.insert(passed.begin(), {*convention_.result_address, {Slot::Kind::pointer, convention_.word}});
    return passed;
  }

  void bind(Node* call, const std::vector<Passed>& passed) {
    const CallSite& site = routine_.sites[call->number()];
    ir::Call& shape = routine_.interface.calls[call->number()];
    shape.is_variadic =
        site.callee != nullptr && site.callee->is_declared && site.callee->variadic != ir::Variadic::no;
    shape.named = shape.is_variadic ? site.callee->parameters.size() : passed.size();
    code_.origin = site.address;
    ir::Operands operands{call->operand(0)};
    for (const auto& [place, slot, is_used] : passed) {
      shape.arguments.push_back(slot);
      const bool is_set = place.number < ir::first_stack_parameter && (site.fresh & bit_of(place)) != 0;
      if (!is_used && (!is_set || has_leftover(in_register(call, place)))) {
        operands.push_back(make_.constant(slot.width, 0));
      } else if (place.number < ir::first_stack_parameter) {
        operands.push_back(make_.extract(in_register(call, place), slot.width));
      } else if (slot.kind == Slot::Kind::pointer && place.width == 0) {
        operands.push_back(stack_address(call, place));
      } else {
        std::vector<Node*>& effects = call->block->effects;
        operands.push_back(*effects.insert(
            std::ranges::find(effects, call),
            code_.make_effect(call->block, Op::load, slot.width, {stack_address(call, place)})));
      }
    }
    call->operands = std::move(operands);
  }

  Routine& routine_;
  const CallingConvention& convention_;
  Callees& callees_;
  ir::Function& code_;
  ir::Expressions make_;
  std::vector<Variable> registers_;
  ir::NodeMap<char> is_needed_{code_};
};

}  // namespace

void bind_arguments(Routine& routine, Callees& callees) {
  Binding(routine, callees).run();
}

}  // namespace rea::native
