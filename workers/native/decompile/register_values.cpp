#include "workers/native/decompile/register_values.h"

#include <algorithm>

#include "workers/decompiler/passes/demand.h"
#include "workers/decompiler/passes/stack.h"

namespace rea::native {
namespace {

using ir::Op;

// Those that reach `value` through phis, and with `chooses`, through selects and bitwise operations too.
std::vector<Node*> whole_sources(ir::Function& code, Node* value, bool chooses) {
  std::vector<Node*> sources;
  std::set<const Node*> seen;
  for (std::vector<Node*> waiting{value}; !waiting.empty();) {
    Node* node = waiting.back();
    waiting.pop_back();
    code.spend(4);
    if (!seen.insert(node).second) continue;
    const bool is_mask = node->op >= Op::bit_and && node->op <= Op::bit_xor && node->width == 128;
    if (node->op == Op::phi || (chooses && (node->op == Op::select || is_mask))) {
      waiting.insert(waiting.end(), node->operands.begin() + (node->op == Op::select ? 1 : 0),
                     node->operands.end());
    } else {
      sources.push_back(node);
    }
  }
  return sources;
}

// The upper part of a register whose lower part alone was written.
bool is_old_upper_part(const Node* high, int depth = 0) {
  if (high->op == Op::undefined || high->is(0) || (high->op == Op::extract && high->constant != 0))
    return true;
  const bool is_mixed =
      high->op == Op::concat || high->op == Op::zext || (high->op >= Op::bit_and && high->op <= Op::bit_xor);
  return is_mixed && depth < 3 &&
         std::ranges::all_of(
             high->operands,
             [&](const Node* part) {
               return (part->is_constant() && high->op != Op::concat) || is_old_upper_part(part, depth + 1);
             });
}

bool is_float_operation(const Node* node) {
  return node->op >= Op::fadd && node->op <= Op::float_to_float;
}

}  // namespace

std::vector<Node*> sources_of(ir::Function& code, Node* value) {
  std::vector<Node*> sources = whole_sources(code, value, false);
  for (Node*& source : sources) {
    while (source->op == Op::concat || source->op == Op::zext || source->is_truncation())
      source = source->operand(0);
  }
  return sources;
}

const Passed* promised_result(const Routine& routine, const Node* result) {
  if (result->op != Op::result || result->operand(0)->op != Op::call) return nullptr;
  const Signature* callee = routine.sites[result->operand(0)->number()].callee;
  if (callee == nullptr) return nullptr;
  const auto found =
      std::ranges::find(callee->results, routine.convention.results[result->number()], &Passed::place);
  return found != callee->results.end() ? &*found : nullptr;
}

bool is_leftover(const Routine& routine, const Node* source) {
  const CallingConvention& convention = routine.convention;
  if (source->op == Op::parameter) {
    const auto is_this = [&](Variable argument) { return argument.number == source->constant; };
    return source->constant < ir::first_stack_parameter &&
           std::ranges::none_of(convention.integers, is_this) &&
           std::ranges::none_of(convention.floats, is_this) &&
           !(convention.result_address && is_this(*convention.result_address));
  }
  if (source->op != Op::result || source->operand(0)->op != Op::call) return source->op == Op::undefined;
  const CallSite& site = routine.sites[source->operand(0)->number()];
  if (site.callee != nullptr) return promised_result(routine, source) == nullptr;
  if (source->constant == convention.integer_results) return !site.passes_floats;
  return source->constant != 0;
}

unsigned meant_width(Routine& routine, Node* value, const ir::NodeMap<ir::Bits>& demanded) {
  const bool is_vector = value->width == 128;
  const unsigned whole = std::min<unsigned>(value->width, is_vector ? 64 : 80);
  const bool is_argument_too = routine.convention.return_address_size == 0;
  unsigned widest = 0;
  unsigned partial = whole;  // the narrowest part that was written over a leftover
  bool is_unknown = false;
  bool has_negative_int = false;
  for (Node* source : whole_sources(routine.code, value, true)) {
    Node* low = source;
    while (low->op == Op::zext ||
           (low->op == Op::concat && (is_old_upper_part(low->operand(1)) || low->width == 128))) {
      const Node* part = low->operand(0);
      if (low->op == Op::concat && !is_vector) {
        const Node* high = low->operand(1);
        const bool is_junk =
            high->op == Op::undefined || (high->op == Op::extract && is_leftover(routine, high->operand(0)));
        const Node* least = part;
        while (least->op == Op::concat) least = least->operand(0);
        if (!is_junk && least->possible > 1) break;
        partial = std::min<unsigned>(partial, part->width);
      }
      low = low->operand(0);
    }
    if (const Passed* promised = promised_result(routine, low)) {
      widest = std::max(widest, promised->slot.width);
      if (promised->slot.width < 32) partial = std::min(partial, promised->slot.width);
    } else if (low->is_constant()) {
      const auto bits = static_cast<std::uint64_t>(low->constant);
      has_negative_int |= bits >> 16 == 0xffff;
      if (bits != 0 && !(is_vector && bits >> 32 == (bits & UINT32_MAX)))
        widest = std::max(widest, ir::width_for(bits));
      if (is_vector && bits >> 32 == (bits & UINT32_MAX) && bits != 0 && bits != UINT64_MAX)
        widest = std::max(widest, 32U);
    } else if (low->op == Op::parameter && low == source && (is_vector || is_argument_too) &&
               demanded.get(low) != 0) {
      // It may have been left where it was passed.
      widest = std::max(widest, ir::width_for(demanded.get(low)));
    } else if (!is_vector && low->op == Op::result && low->width == whole && !is_leftover(routine, low)) {
      is_unknown = true;
    } else if (is_vector && low->width == 128) {
      is_unknown |= low->op == Op::load;
    } else if (!is_leftover(routine, low)) {
      widest = std::max<unsigned>(
          widest, is_float_operation(low) || !is_vector ? low->width : ir::width_for(low->possible));
    }
  }
  if (is_vector) return widest == 0 || widest > 32 || is_unknown ? 64 : 32;
  if (is_unknown && !has_negative_int) return whole;
  return partial < 32 ? partial : std::min(std::max(widest, 32U), whole);
}

}  // namespace rea::native
