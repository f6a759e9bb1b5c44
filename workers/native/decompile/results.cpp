// Which registers a function returns. Machine code does not say, so this weighs how each came by its value.
// In doubt it returns one, since a result that nobody reads does no harm.

#include <algorithm>

#include "workers/decompiler/ir/expressions.h"
#include "workers/decompiler/passes/demand.h"
#include "workers/native/decompile/register_values.h"

namespace rea::native {
namespace {

using ir::Op;
using ir::Slot;

enum class Evidence : std::uint8_t {
  none,
  doubtful,   // on some path it holds an argument that the function seems not to have
  untouched,  // it still holds an argument
  spent,      // it was set, and has served another purpose
  fresh,      // it was set, or a callee gave it, and nothing has read it
  copied,     // likewise, to a value that was at hand already
  computed,   // work was done that nothing else needs
};

class ResultChoice {
 public:
  ResultChoice(Routine& routine, ir::Block* exit)
      : routine_(routine),
        convention_(routine.convention),
        code_(routine.code),
        make_(code_),
        exit_(exit),
        values_(std::exchange(exit->values, {})) {
    for (const ir::Block* block : code_.blocks) {
      for (Node* effect : block->effects) {
        if (writes_memory(effect->op)) has_effects_ |= mark_needed(is_needed_, effect) > 0;
      }
      for (Node* value : block->values) mark_needed(is_needed_, value);
    }
  }

  void run(ir::Bits wanted, bool is_first_unread) {
    for (std::size_t index = 0; index < routine_.watched.size(); ++index) {
      const Node* value = values_[2 * convention_.results.size() + index];
      const Variable kept = routine_.watched[index];
      if (value->op == Op::parameter && value->constant == kept.number)
        routine_.signature.clobbered &= ~bit_of(kept);
    }
    std::vector<std::size_t> chosen = choose();
    if (is_first_unread && chosen == std::vector<std::size_t>{0} && weigh(0) <= Evidence::fresh)
      chosen.clear();
    wanted &= routine_.signature.clobbered;
    for (std::size_t index = 0; index < convention_.results.size(); ++index) {
      if ((wanted & bit_of(convention_.results[index])) != 0 &&
          std::ranges::find(chosen, index) == chosen.end())
        chosen.push_back(index);
    }
    // To give a later register, C must return those before it too.
    for (std::size_t index = convention_.results.size(); index-- > 1;) {
      const bool follows = index != convention_.integer_results && convention_.results[index].width != 80;
      if (follows && std::ranges::count(chosen, index) > std::ranges::count(chosen, index - 1))
        chosen.push_back(index - 1);
    }
    std::ranges::sort(chosen);
    // arm64 returns no struct in registers of both kinds.
    const auto is_float = [&](std::size_t index) { return index >= convention_.integer_results; };
    if (convention_.return_address_size == 0 && !convention_.is_go && !chosen.empty() &&
        !is_float(chosen.front()) && is_float(chosen.back())) {
      const bool keeps_floats = (wanted & bit_of(convention_.results[0])) == 0;
      std::erase_if(chosen, [&](std::size_t index) { return is_float(index) != keeps_floats; });
    }
    install(chosen);
  }

 private:
  [[nodiscard]] Node* value_of(std::size_t index) const { return values_[2 * index]; }

  // Whether the argument in that register, or a later one, is used: by the function, or to make one of
  // `sources`.
  bool has_argument(Variable place, const std::vector<Node*>& sources) {
    const std::vector<Variable>& registers = place.width == 128 ? convention_.floats : convention_.integers;
    ir::NodeMap<char> is_used = is_needed_;
    for (Node* source : sources) {
      if (source->op != Op::parameter || source->constant != place.number) mark_needed(is_used, source);
    }
    return std::any_of(std::ranges::find(registers, place), registers.end(), [&](Variable each) {
      return is_used[code_.intern(Op::parameter, each.width, {}, each.number)] != 0;
    });
  }

  Evidence weigh(std::size_t index, bool on_every_path = false) {
    const std::vector<Node*> sources = sources_of(code_, value_of(index));
    const std::vector<Node*> states = sources_of(code_, values_[2 * index + 1]);
    const auto has_state = [&](Freshness freshness) {
      return std::ranges::any_of(
          states, [&](const Node* state) { return state->is(static_cast<ir::Bits>(freshness)); });
    };
    const auto is_promised = [&](const Node* source) { return promised_result(routine_, source) != nullptr; };
    const auto is_junk = [&](const Node* source) { return is_leftover(routine_, source); };
    const bool is_fresh = has_state(Freshness::computed) || has_state(Freshness::copied);
    const bool is_whole = std::ranges::none_of(sources, is_junk);
    const Variable place = convention_.results[index];
    const auto is_entry = [&](const Node* source) {
      return source->op == Op::parameter && source->constant == place.number;
    };
    const bool is_only_for_this = std::ranges::any_of(sources, [&](const Node* source) {
      const bool is_step = source->is_by_constant(Op::add) && is_needed_[source->operand(0)] != 0;
      return (!is_leaf(source->op) || source->op == Op::parameter) && source->op != Op::result &&
             !is_entry(source) && !is_step && !is_junk(source) && is_needed_[source] == 0;
    });
    // Hardened code wipes the registers that it has used.
    if (index > 0 &&
        std::ranges::all_of(
            sources,
            [&](const Node* source) { return source->is(0) || is_junk(source) || is_entry(source); }) &&
        !convention_.is_go && std::ranges::any_of(sources, [](const Node* source) { return source->is(0); }))
      return on_every_path || !is_whole ? Evidence::none : Evidence::doubtful;
    if (sources.size() > 1 && std::ranges::any_of(sources, is_entry) && !has_argument(place, sources))
      return is_whole && is_fresh && !on_every_path ? Evidence::doubtful : Evidence::none;
    if (on_every_path && std::ranges::all_of(sources, is_promised) && is_needed_[sources[0]] == 0)
      return Evidence::computed;
    if (on_every_path && (!is_whole || (has_state(Freshness::spent) && !is_only_for_this)))
      return Evidence::none;
    if (is_fresh && is_only_for_this && (is_whole || !routine_.is_unoptimized)) return Evidence::computed;
    if (!is_whole) return Evidence::none;
    if (has_state(Freshness::copied)) return Evidence::copied;
    if (is_fresh || std::ranges::any_of(sources, [&](const Node* source) {
          return is_promised(source) && is_needed_[source] == 0;
        }))
      return Evidence::fresh;
    const auto is_call_result = [](const Node* source) { return source->op == Op::result; };
    if (routine_.is_unoptimized && std::ranges::none_of(sources, is_call_result)) return Evidence::none;
    if (sources.size() > 1 || !is_entry(sources[0])) return Evidence::spent;
    return index == 0 && !convention_.is_go && (is_needed_[sources[0]] != 0 || !has_effects_)
               ? Evidence::untouched
               : Evidence::none;
  }

  // A struct is returned in several registers of one kind.
  void add_run(std::vector<std::size_t>& chosen, std::size_t first, std::size_t end) {
    std::size_t last = first;
    for (Node* source : sources_of(code_, value_of(first))) mark_needed(is_needed_, source);
    for (std::size_t index = first + 1; index < end; ++index) {
      const Evidence evidence = weigh(index, true);
      if (evidence >= (convention_.is_go || routine_.is_unoptimized ? Evidence::fresh : Evidence::copied))
        last = index;
      if (evidence == Evidence::none &&
          !std::ranges::none_of(sources_of(code_, value_of(index)),
                                [&](const Node* source) { return is_leftover(routine_, source); }))
        break;
    }
    for (std::size_t index = first; index <= last; ++index) chosen.push_back(index);
  }

  std::vector<std::size_t> choose() {
    const std::size_t first_float = convention_.integer_results;
    const std::size_t last = convention_.results.size() - 1;
    const bool has_x87 = convention_.results[last].width == 80;
    if (has_x87 && weigh(last) >= Evidence::spent &&
        !std::ranges::any_of(sources_of(code_, value_of(last)),
                             [&](const Node* source) { return is_leftover(routine_, source); }))
      return {last};
    const Evidence second = first_float > 1 ? weigh(1, true) : Evidence::none;
    const Evidence integer =
        std::max(weigh(0), second == Evidence::computed ? Evidence::fresh : Evidence::none);
    const Evidence floating =
        convention_.results[first_float].width == 128 ? weigh(first_float) : Evidence::none;
    // System V returns a struct of an integer and a float in one register of each kind.
    const bool may_be_both =
        (has_x87 || convention_.is_go) && std::min(integer, floating) >= Evidence::copied;
    std::vector<std::size_t> chosen;
    if (std::max(integer, floating) == Evidence::doubtful && has_effects_) return chosen;
    if (integer > floating || may_be_both)
      add_run(chosen, 0, may_be_both && !convention_.is_go ? 1 : first_float);
    if ((floating >= integer && floating != Evidence::none) || may_be_both)
      add_run(chosen, first_float, chosen.empty() ? last + (has_x87 ? 0 : 1) : first_float + 1);
    return chosen;
  }

  void install(const std::vector<std::size_t>& chosen) {
    const ir::NodeMap<ir::Bits> demanded = demanded_bits(code_, live_nodes(code_));
    for (const std::size_t index : chosen) {
      const bool is_float = index >= convention_.integer_results;
      // C returns a struct in these registers only if its members are alike, and on x86-64 each is a word.
      const bool is_word = chosen.size() > 1 && (!is_float || convention_.return_address_size != 0);
      const unsigned width =
          is_word
              ? (is_float ? 64 : convention_.word)
              : meant_width(routine_, value_of(chosen[0] >= convention_.integer_results ? chosen[0] : index),
                            demanded);
      const Slot slot{is_float ? Slot::Kind::floating : Slot::Kind::bits, width};
      routine_.signature.results.push_back({convention_.results[index], slot});
      routine_.interface.results.push_back(slot);
      exit_->values.push_back(make_.extract(value_of(index), width));
    }
    if (convention_.word == 32 && chosen == std::vector<std::size_t>{0, 1}) {
      routine_.interface.results = {{Slot::Kind::bits, 64}};
      exit_->values = {make_.concat(exit_->values[0], exit_->values[1])};
    }
  }

  Routine& routine_;
  const CallingConvention& convention_;
  ir::Function& code_;
  ir::Expressions make_;
  ir::Block* exit_;
  ir::Operands values_;
  ir::NodeMap<char> is_needed_{code_};
  bool has_effects_ = false;
};

// `used` has the live results of one call.
void bind_results_of(Routine& routine, Node* call, const std::vector<Node*>& used) {
  const CallingConvention& convention = routine.convention;
  ir::Expressions make(routine.code);
  const Signature* callee = routine.sites[call->number()].callee;
  if (callee != nullptr && callee->returns_first_argument && used.size() == 1 && used[0]->constant == 0) {
    used[0]->replacement = make.resize(call->operand(1), used[0]->width);
    return;
  }
  // To reach a later register, C must return those before it too.
  std::map<std::size_t, Slot> slots;
  const auto add = [&](std::size_t index, unsigned width) {
    const bool is_float = index >= convention.integer_results;
    Slot& slot =
        slots.try_emplace(index, Slot{is_float ? Slot::Kind::floating : Slot::Kind::bits}).first->second;
    slot.width = std::max({slot.width, width, is_float ? 32U : 8U});
  };
  for (const Node* result : used) {
    const std::size_t first = result->width == 80                              ? result->number()
                              : result->number() >= convention.integer_results ? convention.integer_results
                                                                               : 0;
    for (std::size_t index = first; index <= result->number(); ++index)
      add(index, index == result->number()                           ? result->width
                 : first == 0 || convention.return_address_size != 0 ? convention.word
                                                                     : result->width);
  }
  for (const Passed& promised : callee != nullptr ? callee->results : std::vector<Passed>()) {
    const auto index = static_cast<std::size_t>(std::ranges::find(convention.results, promised.place) -
                                                convention.results.begin());
    if (!slots.contains(index) && callee->results.size() == 1) continue;
    if (callee->is_declared || promised.slot.width >= slots[index].width || promised.slot.width == 32)
      slots[index] = promised.slot;
  }
  std::vector<Slot>& results = routine.interface.calls[call->number()].results;
  const bool is_pair = convention.word == 32 && slots.size() == 2 && slots.contains(1);
  for (const auto& [index, slot] : slots)
    results.push_back(slots.size() > 1 && slot.kind != Slot::Kind::floating
                          ? Slot{Slot::Kind::bits, convention.word}
                          : slot);
  if (is_pair) results = {{Slot::Kind::bits, 64}};
  if (results.size() == 1) {
    call->width = static_cast<std::uint8_t>(results[0].width);
    call->possible = ir::mask_of(call->width);
  }
  for (Node* result : used) {
    const auto position =
        static_cast<std::size_t>(std::distance(slots.begin(), slots.find(result->number())));
    Node* value = is_pair ? make.extract(call, 32, 32 * static_cast<unsigned>(position))
                  : results.size() == 1
                      ? call
                      : routine.code.make_unshared(Op::result, results[position].width, {call}, position);
    result->replacement = result->width == 80 ? routine.code.make(Op::float_to_float, 80, {value})
                                              : make.resize(value, result->width);
  }
}

}  // namespace

void choose_results(Routine& routine, ir::Bits wanted, bool is_first_unread) {
  const auto exit = std::ranges::find(routine.code.blocks, ir::Exit::give_back, &ir::Block::exit);
  if (exit != routine.code.blocks.end()) ResultChoice(routine, *exit).run(wanted, is_first_unread);
}

void bind_results(Routine& routine) {
  std::map<std::uint32_t, std::vector<Node*>> used;
  for (Node* node : live_nodes(routine.code)) {
    if (node->op == Op::result && node->operand(0)->op == Op::call)
      used[node->operand(0)->id].push_back(node);
  }
  for (const auto& [id, results] : used) {
    Node* call = results[0]->operand(0);
    for (const Node* result : results)
      routine.sites[call->number()].read |= bit_of(routine.convention.results[result->number()]);
    bind_results_of(routine, call, results);
  }
}

}  // namespace rea::native
