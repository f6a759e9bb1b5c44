// Registers are wider than the values in them. This finds the real widths.

#include <algorithm>

#include "workers/decompiler/ir/possible_bits.h"
#include "workers/decompiler/passes/demand.h"
#include "workers/decompiler/passes/passes.h"
#include "workers/decompiler/rules/simplify.h"

namespace rea::decompiler {
namespace {

// As Node::possible, but through phis too.
NodeMap<Bits> possible_through_phis(Function& function, const std::vector<Node*>& live) {
  NodeMap<Bits> possible(function);
  const auto of = [&](const Node* node) { return possible[node]; };
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    function.spend(live.size());
    for (const Node* node : live) {
      Bits bits = is_effect(node->op) ? node->possible : possible_bits(*node, of);
      if (node->op == Op::phi) {
        bits = 0;
        for (const Node* operand : node->operands) bits |= operand->op == Op::undefined ? 0 : of(operand);
        bits = mask_of(bits <= 1 ? 1 : width_for(bits)) & node->possible;
      }
      has_changed |= (bits & ~possible[node]) != 0;
      possible[node] |= bits;
    }
  }
  return possible;
}

class Narrowing {
 public:
  explicit Narrowing(Function& function)
      : function_(function),
        make_(function),
        live_(live_nodes(function)),
        demanded_(demanded_bits(function, live_)),
        possible_(possible_through_phis(function, live_)),
        parts_(function) {
    for (const Node* node : live_) {
      for (const Node* operand : node->operands) note_use(operand, node);
    }
    for (const Block* block : function.blocks) {
      for (const Node* value : block->values) parts_[value].is_used_whole = true;
    }
  }

  bool run() {
    for (Block* block : function_.blocks) {
      for (Node* phi : std::vector(block->phis)) narrow_phi(phi);
      for (Node* effect : std::exchange(block->effects, {})) place_effect(effect);
    }
    const Transform drop_unused_bits = [&](Node* node, const Node* original) {
      const Bits wanted = demanded_.get(original);
      return wanted != 0 && wanted != mask_of(node->width) ? with_only(node, wanted, original) : nullptr;
    };
    // New phis and parts use bits that the demands do not know of, so those must wait for the next round.
    return rewrite(function_, has_split_ ? Transform() : drop_unused_bits) || has_split_;
  }

 private:
  struct Parts {
    unsigned widest = 0;  // of those that are extracted
    bool is_used_whole = false;
    bool is_passed_on = false;  // by a phi or a store
  };

  void note_use(const Node* value, const Node* user) {
    Parts& parts = parts_[value];
    if (user->op == Op::extract) {
      parts.widest = std::max<unsigned>(parts.widest, user->width);
    } else {
      (user->op == Op::phi || (user->op == Op::store && user->operand(0) != value) ? parts.is_passed_on
                                                                                   : parts.is_used_whole) =
          true;
    }
  }

  Node* part_of_phi(const Node* phi, unsigned width, unsigned from) {
    Operands operands;
    for (Node* operand : phi->operands) operands.push_back(make_.extract(operand, width, from));
    has_split_ = true;
    return phi->block->phis.emplace_back(function_.make_effect(phi->block, Op::phi, width, operands));
  }

  // The greatest width that its operands are extended from, or 0.
  static unsigned source_width(const Node* phi, Op extension) {
    unsigned width = 0;
    for (const Node* operand : phi->operands) {
      if (operand->op == extension) width = std::max<unsigned>({width, operand->operand(0)->width, 8});
    }
    return width;
  }

  void narrow_phi(Node* phi) {
    function_.origin = phi->origin;
    const auto is_truth = [](const Node* operand) {
      return operand->op == Op::zext && operand->operand(0)->width == 1;
    };
    if (phi->width > 1 && possible_[phi] <= 1 &&
        (phi->width == 8 || std::ranges::any_of(phi->operands, is_truth))) {
      phi->replacement = make_.zext(part_of_phi(phi, 1, 0), phi->width);
      return;
    }
    if (phi->width <= 8 || phi->width == 80) return;
    // Arithmetic in C is at least as wide as an int, so only a value that was narrower is made narrower.
    const unsigned loaded = source_width(phi, Op::zext);
    const unsigned width =
        std::min(width_for(demanded_[phi]), std::max(width_for(possible_[phi]), loaded != 0 ? loaded : 32));
    const unsigned signed_width = source_width(phi, Op::sext);
    const Parts parts = parts_[phi];
    const auto has_operand = [&](auto test) { return std::ranges::any_of(phi->operands, test); };
    if (width < phi->width) {
      phi->replacement = make_.zext(part_of_phi(phi, width, 0), phi->width);
    } else if (signed_width != 0 && !has_operand([&](Node* operand) {
                 return operand != phi && signed_in(make_, operand, signed_width) == nullptr;
               })) {
      phi->replacement = make_.sext(part_of_phi(phi, signed_width, 0), phi->width);
    } else if ((phi->width == 128 && parts.widest != 0) ||
               (!parts.is_used_whole &&
                has_operand([](const Node* operand) { return operand->op == Op::concat; }))) {
      const unsigned half = phi->width / 2U;
      Node* low = part_of_phi(phi, half, 0);
      phi->replacement = make_.concat(low, part_of_phi(phi, half, half));
    }
  }

  void store_parts(Block* block, Node* to, Node* value) {
    const bool is_pair = value->op == Op::concat || (value->width == 128 && !is_effect(value->op) &&
                                                     value->op != Op::parameter && value->op != Op::result);
    if (!is_pair) return block->effects.push_back(function_.make_effect(block, Op::store, 0, {to, value}));
    const unsigned half = value->width / 2U;
    has_split_ = true;
    store_parts(block, to, make_.extract(value, half));
    store_parts(block, make_.plus(to, half / 8), make_.extract(value, half, half));
  }

  void place_effect(Node* effect) {
    Block* block = effect->block;
    function_.origin = effect->origin;
    if (effect->op == Op::store && (effect->operand(1)->op == Op::concat || effect->operand(1)->width == 128))
      return store_parts(block, effect->operand(0), effect->operand(1));
    block->effects.push_back(effect);
    const Parts parts = parts_[effect];
    if (effect->op != Op::load || effect->width == 80 || parts.widest < 8) return;
    if (effect->width != 128 && (parts.is_used_whole || parts.is_passed_on)) return;
    std::vector<Node*> lanes;
    for (unsigned from = 0; from < effect->width; from += parts.widest) {
      Node* place = make_.plus(effect->operand(0), from / 8);
      lanes.push_back(
          block->effects.emplace_back(function_.make_effect(block, Op::load, parts.widest, {place})));
    }
    effect->replacement = make_.pack(lanes);
    has_split_ = true;
  }

  Node* with_only(Node* node, Bits wanted, const Node* original) {
    const unsigned width = width_for(wanted);
    switch (node->op) {
      case Op::parameter:
      case Op::result:
        if (node != original || width >= node->width || node->width == 80) return nullptr;
        return make_.zext(function_.intern(node->op, width, node->operands, node->constant), node->width);
      case Op::concat:
        if (width < node->width) return make_.zext(node->operand(0), node->width);
        return nullptr;
      case Op::bit_and:
        return node->operand(1)->is_constant() && (wanted & ~node->operand(1)->constant) == 0
                   ? node->operand(0)
                   : nullptr;
      case Op::bit_or:
      case Op::bit_xor:
        if ((node->operand(1)->possible & wanted) == 0) return node->operand(0);
        return (node->operand(0)->possible & wanted) == 0 ? node->operand(1) : nullptr;
      default: return nullptr;
    }
  }

  Function& function_;
  Expressions make_;
  std::vector<Node*> live_;
  NodeMap<Bits> demanded_;
  NodeMap<Bits> possible_;
  NodeMap<Parts> parts_;
  bool has_split_ = false;
};

}  // namespace

bool narrow_values(Function& function) {
  return Narrowing(function).run();
}

}  // namespace rea::decompiler
