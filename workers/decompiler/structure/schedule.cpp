#include "workers/decompiler/structure/schedule.h"

#include <algorithm>
#include <ranges>

#include "workers/decompiler/ir/graph.h"

namespace rea::decompiler {
namespace {

constexpr unsigned largest_expression = 28;
// The printers recurse, so no input may make an expression deeper.
constexpr unsigned deepest_expression = 40;
constexpr std::uint32_t nowhere = ~0U;

// Where a value is needed. Positions count a block's effects; its exit is one more.
struct Site {
  Block* block = nullptr;
  std::uint32_t statement = 0;
  std::uint32_t deadline = 0;  // the first effect that C evaluates after it for certain
  std::uint32_t consumer = 0;  // the effect that always evaluates it; nowhere if that is in doubt

  static Site before(Block* block, std::size_t position) {
    const auto at = static_cast<std::uint32_t>(position);
    return {block, at, at, at};
  }
};

struct Usage {
  Site site;
  std::uint32_t times = 0;  // that it would be written out
  std::uint32_t position = 0;
  Block* earliest = nullptr;  // where it could be computed; null for anywhere
  bool may_trap = false;
  std::uint16_t size = 0;
  std::uint8_t depth = 0;
  bool is_too_large = false;
  bool is_more_than_address = false;
  bool feeds_phi = false;
};

class Scheduler {
 public:
  Scheduler(Function& function, const std::vector<Node*>& live)
      : function_(function),
        live_(live),
        dominators_(function),
        loops_(function, dominators_),
        uses_(count_uses(function, live)),
        usage_(function),
        homes_(function),
        writes_before_(function.blocks.size()) {}

  NodeMap<Block*> run() {
    for (Block* block : function_.blocks) survey(block);
    for (const Node* node : live_) measure(node);
    for (Node* node : live_ | std::views::reverse) place(node);
    std::vector<std::vector<Node*>> statements(function_.blocks.size());
    for (Node* node : statements_ | std::views::reverse)
      statements[usage_[node].site.block->id].push_back(node);
    for (Block* block : function_.blocks) {
      std::ranges::stable_sort(statements[block->id], {}, [&](const Node* node) {
        return std::pair(usage_[node].site.statement, is_effect(node->op));
      });
      for (Node* node : statements[block->id])
        block->assignments.push_back({homes_[node] != nullptr ? node : nullptr, node});
    }
    return std::move(homes_);
  }

 private:
  void survey(Block* block) {
    std::vector<std::uint32_t>& writes = writes_before_[block->id] = {0};
    for (const Node* effect : block->effects) {
      usage_[effect].position = static_cast<std::uint32_t>(writes.size() - 1);
      writes.push_back(writes.back() + (writes_memory(effect->op) ? 1 : 0));
    }
    for (const Node* value : block->values) use(value, Site::before(block, block->effects.size()), 1, false);
    for (const Node* phi : block->phis) {
      for (std::size_t index = 0; index < phi->operands.size(); ++index) {
        Block* from = block->predecessors[index];
        use(phi->operand(index), Site::before(from, from->effects.size()), 1, false);
        usage_[phi->operand(index)].feeds_phi = true;
      }
    }
  }

  void measure(const Node* node) {
    unsigned size = node->is_extension() || node->is_truncation() ? 0 : 1;
    unsigned depth = 0;
    for (const Node* operand : node->op == Op::phi ? Operands() : node->operands) {
      size += uses_[operand] == 1 ? usage_[operand].size : 1;
      depth = std::max(depth, usage_[operand].depth + 1U);
    }
    Usage& usage = usage_[node];
    usage.earliest = node->block;
    usage.may_trap = is_division(node->op) && node->constant != 0;
    for (const Node* operand : is_effect(node->op) ? Operands() : node->operands) {
      const Usage& part = usage_[operand];
      if (usage.earliest == nullptr || (part.earliest != nullptr && part.earliest->id > usage.earliest->id))
        usage.earliest = part.earliest;
      usage.may_trap |= part.may_trap;
    }
    usage.is_too_large = node->op != Op::result && (size > largest_expression || depth > deepest_expression);
    usage.size = static_cast<std::uint16_t>(usage.is_too_large ? 1 : size);
    usage.depth = static_cast<std::uint8_t>(usage.is_too_large ? 0 : depth);
  }

  [[nodiscard]] bool is_available(const Node* effect, const Site& site) const {
    const Block* home = effect->block;
    if (home->id >= function_.blocks.size() || function_.blocks[home->id] != home) return false;
    return home != site.block ? dominators_.dominates(home, site.block)
                              : effect->op == Op::phi || usage_.get(effect).position < site.statement;
  }

  void use(const Node* value, Site site, std::uint32_t times, bool is_address) {
    if (is_effect(value->op) && !is_available(value, site)) throw GiveUp("it uses a value before it has one");
    Usage& usage = usage_[value];
    usage.is_more_than_address |= !is_address;
    if (usage.times != 0) {
      Block* above = dominators_.common(usage.site.block, site.block);
      const auto position = [&](const Site& one) {
        return one.block == above ? one.statement : above->effects.size();
      };
      site = Site::before(above, std::min(position(usage.site), position(site)));
    }
    usage.site = site;
    usage.times = std::min(usage.times + times, 1U << 20);
  }

  [[nodiscard]] bool can_delay_load(const Node* load, const Site& site) const {
    std::uint32_t end = site.deadline;
    const Block* block = site.block;
    for (int hops = 0; block != load->block; ++hops) {
      if (hops == 8 || writes_before_[block->id][end] != 0 || block->predecessors.size() != 1) return false;
      block = block->predecessors[0];
      end = static_cast<std::uint32_t>(block->effects.size());
    }
    return writes_before_[block->id][end] == writes_before_[block->id][usage_.get(load).position];
  }

  void place_effect(Node* effect) {
    Usage& usage = usage_[effect];
    Site site = usage.site;
    const bool is_next = site.block == effect->block && site.consumer == usage.position + 1;
    const bool is_inline = usage.times == 1 && effect->width != 0 && !usage.is_too_large &&
                           effect->op != Op::copy && effect->op != Op::allocate &&
                           (effect->op == Op::load ? can_delay_load(effect, site) : is_next);
    if (is_inline) {
      site.consumer = is_next ? usage.position : nowhere;
      if (effect->op != Op::load) site.deadline = usage.position;
    } else {
      site = usage.site = Site::before(effect->block, usage.position);
      if (usage.times != 0) homes_[effect] = effect->block;
      statements_.push_back(effect);
    }
    for (std::size_t index = 0; index < effect->operands.size(); ++index)
      use(effect->operand(index), site, 1, index == 0 && (effect->op == Op::load || effect->op == Op::store));
  }

  // Whether writing it out each time reads better than a name.
  [[nodiscard]] bool is_worth_repeating(const Node* node, const Usage& usage) const {
    const auto is_at_hand = [&](const Node* operand) {
      if (operand->is_extension()) operand = operand->operand(0);
      return is_leaf(operand->op) || operand->op == Op::phi || operand->op == Op::result ||
             uses_.get(operand) > 1;
    };
    if (node->op == Op::result) return true;
    if (node->is_extension()) return !usage.feeds_phi || node->width > 32 || is_at_hand(node);
    const bool is_field =
        node->is_by_constant(Op::add) && (!usage.is_more_than_address || node->operand(0)->op == Op::local);
    if (is_field) return true;
    if (usage.feeds_phi) return false;
    const bool is_scaled = node->is_by_constant(Op::shl) || node->is_by_constant(Op::mul);
    if (!usage.is_more_than_address && (is_scaled || (node->op == Op::add && usage.times <= 4))) return true;
    return usage.times <= (node->is_truncation() ? 3U : 2U) && !is_division(node->op) &&
           node->op != Op::select && std::ranges::all_of(node->operands, is_at_hand) && usage.size <= 3;
  }

  void hoist_from_loops(Usage& usage) const {
    for (const Block* loop = loops_.around(usage.site.block); loop != nullptr && !usage.may_trap;
         loop = loops_.around(usage.site.block)) {
      if (usage.earliest != nullptr && usage.earliest->id >= loop->id) return;
      Block* above = dominators_.parent(loop);
      usage.site = Site::before(above, above->effects.size());
    }
  }

  void place(Node* node) {
    if (node->op == Op::phi || node->op == Op::parameter) {
      homes_[node] = node->op == Op::phi ? node->block : function_.blocks.front();
      return;
    }
    if (is_leaf(node->op)) return;
    if (is_effect(node->op)) return place_effect(node);
    Usage& usage = usage_[node];
    const bool is_named = usage.is_too_large || (usage.times > 1 && !is_worth_repeating(node, usage));
    if (is_named) {
      hoist_from_loops(usage);
      homes_[node] = usage.site.block;
      statements_.push_back(node);
    }
    const bool is_lazy = node->op == Op::select || (node->width == 1 && !is_comparison(node->op));
    const bool makes_address = !is_named && !usage.is_more_than_address && !node->is_extension();
    for (std::size_t index = 0; index < node->operands.size(); ++index) {
      Site site = is_named ? Site::before(usage.site.block, usage.site.statement) : usage.site;
      if (is_lazy && index > 0) site.consumer = nowhere;
      use(node->operand(index), site, is_named ? 1 : usage.times, makes_address);
    }
  }

  Function& function_;
  const std::vector<Node*>& live_;
  Dominators dominators_;
  Loops loops_;
  NodeMap<std::uint32_t> uses_;
  NodeMap<Usage> usage_;
  NodeMap<Block*> homes_;
  std::vector<std::vector<std::uint32_t>> writes_before_;  // by block and position
  std::vector<Node*> statements_;                          // users first
};

}  // namespace

NodeMap<Block*> schedule(Function& function, const std::vector<Node*>& live) {
  return Scheduler(function, live).run();
}

}  // namespace rea::decompiler
