// Compilers turn `for (i = k; i < n; i++)` into a guard `k < n` and a loop that steps pointers until one
// equals an end. Given the guard, the number of rounds is known, and the counter can be put back.

#include "workers/decompiler/ir/linear.h"
#include "workers/decompiler/passes/loop_shape.h"
#include "workers/decompiler/passes/passes.h"

namespace rea::decompiler {
namespace {

// It is known that first < end.
struct Range {
  Node* first = nullptr;
  Node* end = nullptr;
  bool is_signed = true;
};

class Counter {
 public:
  Counter(Function& function, const Dominators& dominators, const Loops& loops, LoopShape loop)
      : function_(function), make_(function), dominators_(dominators), loops_(loops), loop_(loop) {}

  bool recover() {
    // Only a test that every round passes bounds the loop.
    for (Block* block = loop_.latch; loops_.holds(loop_.header, block); block = dominators_.parent(block)) {
      if (loops_.around(block) == loop_.header && block->exit == Exit::branch && recover_from(block))
        return true;
    }
    return false;
  }

 private:
  bool recover_from(Block* block) {
    const Node* test = block->values[0];
    if ((test->op != Op::eq && test->op != Op::ne) || test->operand(0)->width > 64) return false;
    if (loops_.holds(loop_.header, block->successors[test->op == Op::eq ? 0 : 1])) return false;
    Linear gap(test->operand(0));
    const Linear other(test->operand(1));
    for (const Term& term : other.terms) gap.add(term.value, -static_cast<std::uint64_t>(term.factor));
    gap.add(make_.constant(gap.width, other.offset), -1);
    for (Node* phi : loop_.header->phis) {
      const std::int64_t step = loop_.step_of(phi);
      const std::int64_t sign = gap.factor_of(phi);
      if (step == 0 || step > 4096 || step < -4096 || (sign != 1 && sign != -1)) continue;
      // The distance that `phi` has gone once the last round's step is taken.
      Linear rest = gap;
      rest.add(phi, -sign);
      Node* last = sign > 0 ? make_.negate(rest.build(make_)) : rest.build(make_);
      if (loop_.varies(last, loops_) || (step < 0 && is_used_otherwise(phi, test))) continue;
      Node* distance = make_.plus(make_.sub(last, loop_.first_value(phi)), step);
      for (const Range& range : ranges_for(phi, distance, step)) {
        if (!covers(range, distance, step)) continue;
        count(block, range, phi);
        return true;
      }
    }
    return false;
  }

  bool is_used_otherwise(const Node* phi, const Node* test) {
    const auto uses = count_uses(function_, live_nodes(function_));
    const Node* next = loop_.next_value(phi);
    const bool tests_next = test->operand(0) == next || test->operand(1) == next;
    return uses.get(phi) + uses.get(next) != 3 || uses.get(next) != (tests_next ? 2U : 1U);
  }

  std::vector<Range> ranges_for(const Node* phi, const Node* distance, std::int64_t step) {
    std::vector<Range> ranges;
    if (distance->is_constant()) {
      const Node* start = loop_.first_value(phi);
      const std::int64_t rounds =
          distance->signed_number() > INT64_MIN ? distance->signed_number() / step : 0;
      const std::int64_t first =
          step == 1 && start->is_constant() && start->constant < 1 << 30 ? start->signed_number() : 0;
      if (rounds > 0 && rounds < 1 << 30)
        ranges.push_back({make_.constant(32, first), make_.constant(32, first + rounds)});
      return ranges;
    }
    for (const Node* fact : known_conditions(function_, dominators_, loop_.entry, loop_.header)) {
      if (fact->op == Op::slt || fact->op == Op::ult)
        ranges.push_back({fact->operand(0), fact->operand(1), fact->op == Op::slt});
      if (fact->op == Op::ne && fact->operand(1)->is(0))
        ranges.push_back({fact->operand(1), fact->operand(0), false});
    }
    return ranges;
  }

  Node* widened(const Range& range, Node* value, unsigned width) {
    if (width <= value->width) return make_.extract(value, width);
    return range.is_signed ? make_.sext(value, width) : make_.zext(value, width);
  }

  // What the range makes of zext(value), if it shows that `value` is not negative and has not wrapped.
  Node* unwrapped(const Range& range, Node* value, unsigned width) {
    if (value->width != range.end->width) return nullptr;
    Node* length = make_.sub(widened(range, range.end, width), widened(range, range.first, width));
    const Linear excess(make_.sub(value, make_.sub(range.end, range.first)));
    const bool is_small = range.first->is_constant() && range.first->constant < 4096;
    const bool is_safe =
        excess.offset >= -1 && excess.offset <= (is_small ? range.first->signed_number() : 0);
    return excess.terms.empty() && is_safe ? make_.plus(length, excess.offset) : nullptr;
  }

  // Whether distance = (end - first) * step, with no wrapping that could end the loop sooner.
  bool covers(const Range& range, Node* distance, std::int64_t step) {
    const unsigned width = distance->width;
    const bool is_constant = distance->is_constant();
    if (range.end->width < 32 || (range.end->width > width && !is_constant)) return false;
    if (step != 1 && step != -1 && range.end->width == width && !is_constant) return false;
    Node* exact = substitute(function_, distance, [&](const Node* node) {
      return node->op == Op::zext && node->width == width ? unwrapped(range, node->operand(0), width)
                                                          : nullptr;
    });
    if (exact == nullptr) return false;
    Linear error(exact);
    for (const auto& [bound, factor] : {std::pair(range.end, -step), std::pair(range.first, step)}) {
      const Linear part(make_.apply_number(Op::mul, widened(range, bound, width), static_cast<Bits>(factor)));
      for (const Term& term : part.terms) error.add(term.value, term.factor);
      error.add(make_.constant(width, part.offset), 1);
    }
    return error.terms.empty() && error.offset == 0;
  }

  void count(Block* test, const Range& range, const Node* tested) {
    Block* header = loop_.header;
    function_.origin = loop_.next_value(tested)->origin;
    Node* counter = function_.make_effect(header, Op::phi, range.end->width);
    Node* next = make_.plus(counter, 1);
    for (const Block* from : header->predecessors)
      counter->operands.push_back(from == loop_.entry ? range.first : next);
    for (Node* phi : header->phis) {
      const std::int64_t step = loop_.step_of(phi);
      if (step == 0 || (phi != tested && step != 1 && phi->width < tested->width)) continue;
      const auto scaled = [&](Node* index) {
        return make_.apply_number(Op::mul, widened(range, index, phi->width), static_cast<Bits>(step));
      };
      phi->replacement = make_.add(make_.sub(loop_.first_value(phi), scaled(range.first)), scaled(counter));
    }
    header->phis.push_back(counter);
    Node* goes_on = make_.apply(range.is_signed ? Op::slt : Op::ult, next, range.end);
    test->values = {test->values[0]->op == Op::ne ? goes_on : make_.bit_not(goes_on)};
  }

  Function& function_;
  Expressions make_;
  const Dominators& dominators_;
  const Loops& loops_;
  LoopShape loop_;
};

}  // namespace

bool recover_counters(Function& function) {
  const Dominators dominators(function);
  const Loops loops(function, dominators);
  bool has_changed = false;
  for (Block* block : function.blocks) {
    if (const auto loop = LoopShape::at(block, loops))
      has_changed |= Counter(function, dominators, loops, *loop).recover();
  }
  return has_changed;
}

}  // namespace rea::decompiler
