// A function's parameters are the arguments that it uses, and those that come before them.

#include <algorithm>
#include <set>

#include "workers/decompiler/passes/passes.h"
#include "workers/decompiler/passes/stack.h"
#include "workers/native/decompile/routine.h"

namespace rea::native {
namespace {

using ir::Op;
using ir::Slot;

class Parameters {
 public:
  explicit Parameters(Routine& routine) : routine_(routine), convention_(routine.convention) {
    std::vector<Node*> all;
    for (Node* node : live_nodes(routine.code)) {
      const bool only_passes_on = node->op == Op::call || node->op == Op::phi || node->is_truncation();
      for (const Node* operand : node->operands) {
        if (operand->op == Op::parameter && !only_passes_on) needed_.insert(operand->number());
      }
      if (node->op != Op::parameter) continue;
      all.push_back(node);
      unsigned& width = widths_[static_cast<std::uint32_t>(node->number())];
      width = std::max<unsigned>({width, node->width, is_vector(node->number()) ? 32U : 8U});
    }
    if (const GoFunction* go = routine.program.image().go_function_at(routine.function.start);
        go != nullptr && go->argument_bytes && !go->is_assembly)
      drop_beyond(*go->argument_bytes);
    // One register is one parameter, however many widths it was read at.
    ir::Expressions make(routine.code);
    for (Node* node : all) {
      const auto number = static_cast<std::uint32_t>(node->number());
      Node* whole = widths_.contains(number) ? node_for(number, 0) : make.undefined(node->width);
      if (whole != node) node->replacement = make.extract(whole, node->width);
    }
    ir::tidy(routine.code);
  }

  void list() {
    const auto on_stack = widths_.lower_bound(
        static_cast<std::uint32_t>(ir::first_stack_parameter + convention_.first_stack_argument));
    const std::size_t floats = count_used(convention_.floats);
    // An argument goes on the stack only once the registers of its kind are full.
    const bool floats_overflow = floats == convention_.floats.size() && floats != 0 &&
                                 !convention_.is_positional &&
                                 count_used(convention_.integers) < convention_.integers.size();
    const std::size_t integers = on_stack != widths_.end() && !floats_overflow && !convention_.is_go
                                     ? convention_.integers.size()
                                     : count_used(convention_.integers);
    const auto address =
        convention_.result_address ? widths_.find(convention_.result_address->number) : widths_.end();
    if (address != widths_.end() && address->second == convention_.word) add(*convention_.result_address);
    for (std::size_t index = 0; index < (convention_.is_positional ? std::max(integers, floats) : integers);
         ++index)
      add(convention_.is_positional && widths_.contains(convention_.floats[index].number)
              ? convention_.floats[index]
              : convention_.integers[index]);
    for (std::size_t index = 0; index < floats && !convention_.is_positional; ++index)
      add(convention_.floats[index]);
    for (const Variable place : convention_.private_integers) add_if_used(place);
    if (on_stack == widths_.end()) return;
    const std::uint32_t word = convention_.word / 8;
    for (auto number =
             static_cast<std::uint32_t>(ir::first_stack_parameter + convention_.first_stack_argument);
         number <= widths_.rbegin()->first;) {
      const unsigned width = widths_.contains(number) ? widths_[number] : convention_.word;
      add({number, width}, floats_overflow || width == 80);
      number += (width / 8 + word - 1) / word * word;
    }
  }

 private:
  static bool is_vector(std::uint64_t number) {
    return number >= vector_register(0).number && number < x87_register(0).number;
  }

  // Go's table says how much room its arguments take. Their sizes are a guess, so this drops only those that
  // are passed on.
  void drop_beyond(std::uint32_t bytes) {
    std::uint32_t taken = 0;
    for (const Variable place : convention_.integers) {
      const auto used = widths_.find(place.number);
      const std::uint32_t size = used == widths_.end() ? 1 : used->second / 8;
      if (taken >= bytes && used != widths_.end() && !needed_.contains(place.number)) widths_.erase(used);
      taken = (taken + size - 1) / size * size + size;
    }
  }

  Node* node_for(std::uint32_t number, unsigned unused_width) {
    const auto used = widths_.find(number);
    return routine_.code.intern(Op::parameter, used != widths_.end() ? used->second : unused_width, {},
                                number);
  }

  [[nodiscard]] std::size_t count_used(const std::vector<Variable>& registers) const {
    return registers.rend() - std::find_if(registers.rbegin(), registers.rend(),
                                           [&](Variable each) { return widths_.contains(each.number); });
  }

  void add(Place place, bool is_floating = false) {
    Node* node = node_for(place.number, convention_.word);
    const Slot slot{(is_floating && node->width >= 32) || is_vector(place.number) ? Slot::Kind::floating
                                                                                  : Slot::Kind::bits,
                    node->width};
    routine_.interface.parameters.push_back(node);
    routine_.interface.parameter_slots.push_back(slot);
    routine_.signature.parameters.push_back({place, slot, widths_.contains(place.number)});
  }

  void add_if_used(Place place) {
    if (widths_.contains(place.number)) add(place);
  }

  Routine& routine_;
  const CallingConvention& convention_;
  std::map<std::uint32_t, unsigned> widths_;  // of those that are used, by number
  std::set<std::uint64_t> needed_;
};

}  // namespace

void find_parameters(Routine& routine) {
  Parameters(routine).list();
}

}  // namespace rea::native
