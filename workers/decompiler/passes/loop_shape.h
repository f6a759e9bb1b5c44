#pragma once

#include <optional>

#include "workers/decompiler/ir/graph.h"
#include "workers/decompiler/ir/rewrite.h"

namespace rea::decompiler {

// A loop with one way in and one way round.
struct LoopShape {
  Block* header = nullptr;
  Block* entry = nullptr;
  Block* latch = nullptr;

  static std::optional<LoopShape> at(Block* header, const Loops& loops) {
    if (!loops.is_header(header) || header->predecessors.size() != 2) return std::nullopt;
    const std::size_t first = loops.holds(header, header->predecessors[0]) ? 1 : 0;
    return LoopShape{header, header->predecessors[first], header->predecessors[1 - first]};
  }

  [[nodiscard]] Node* first_value(const Node* phi) const { return incoming(phi, entry); }
  [[nodiscard]] Node* next_value(const Node* phi) const { return incoming(phi, latch); }

  // What each round adds to one of the header's phis, or 0 if that is no constant.
  [[nodiscard]] std::int64_t step_of(const Node* phi) const {
    const Node* next = next_value(phi);
    return next->is_by_constant(Op::add) && next->operand(0) == phi && phi->width <= 64
               ? next->operand(1)->signed_number()
               : 0;
  }

  [[nodiscard]] bool varies(const Node* value, const Loops& loops) const {
    return mentions(
        value, [&](const Node* node) { return is_effect(node->op) && loops.holds(header, node->block); });
  }
};

}  // namespace rea::decompiler
