#include "workers/decompiler/structure/variables.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "workers/decompiler/ir/graph.h"
#include "workers/decompiler/structure/schedule.h"

namespace rea::decompiler {
namespace {

// Gives the copies for each phi a block to be in. Edges that need the same copies share one.
void make_room_for_copies(Function& function) {
  for (Block* block : std::vector(function.blocks)) {
    if (block->phis.empty()) continue;
    std::map<std::pair<bool, Operands>, Block*> shared;
    for (Block* from : std::vector(block->predecessors)) {
      function.spend(block->predecessors.size() * block->phis.size());
      Operands operands;
      for (const Node* phi : block->phis) operands.push_back(incoming(phi, from));
      Block*& edge = shared[{from->id >= block->id, operands}];
      if (edge == nullptr) {
        edge = from->successors.size() > 1 ? split_edge(function, from, block) : from;
        continue;
      }
      if (edge->predecessors.size() != 1 || !edge->effects.empty() || !edge->phis.empty() ||
          edge->start != block->start)
        edge = split_edge(function, edge, block);
      redirect(from, block, edge);
    }
  }
  order_blocks(function);
}

// The value that `x += …` and the like would update.
Node* updated_value(Node* value, const NodeMap<Block*>& homes) {
  while (homes.get(value) == nullptr && !is_leaf(value->op) && !is_effect(value->op) &&
         value->op != Op::result) {
    Node* inner = value->op == Op::select ? value->operands.back() : value->operand(0);
    if (inner->width != value->width) return nullptr;
    value = inner;
  }
  return value->op == Op::phi || value->op == Op::parameter ? value : nullptr;
}

}  // namespace

// Where each variable holds a value that is still needed, as ranges of positions in the order of the blocks.
class Variables::Lives {
 public:
  explicit Lives(Variables& variables)
      : variables_(variables), function_(variables.function_), marks_(function_.blocks.size()) {
    std::uint32_t position = 0;
    for (const Block* block : function_.blocks) {
      starts_.push_back(position++);
      const auto note_use = [&](const Node* node) {
        if (variables.is_named(node)) uses_[node->id].emplace_back(block, position);
      };
      for (const Assignment& assignment : block->assignments) {
        variables.visit(assignment, note_use);
        if (assignment.target != nullptr) definitions_[assignment.target->id] = position + 1;
        position += 2;
      }
      for (const Node* value : block->values) variables.visit(value, note_use);
      for (const Block* next : block->successors) {
        for (const Node* phi : next->phis) variables.visit(incoming(phi, block), note_use);
      }
      ++position;
    }
    starts_.push_back(position);
  }

  // Makes one variable of two, unless both are needed at once.
  void try_to_share(Node* left, Node* right) {
    left = owner(left);
    right = owner(right);
    if (left == right) return;
    if (life_of(left).size() < life_of(right).size()) std::swap(left, right);
    Life& kept = life_of(left);
    const Life& other = life_of(right);
    function_.spend(other.size());
    if (std::ranges::any_of(other,
                            [&](const auto& range) { return overlaps(kept, range.first, range.second); }))
      return;
    kept.insert(other.begin(), other.end());
    variables_.owners_[right] = left;
  }

  Node* owner(Node* node) const {
    while (variables_.of(node) != node) node = variables_.of(node);
    return node;
  }

  bool is_needed_in(const Node* variable, const Block* block) {
    return overlaps(life_of(variable), starts_[block->id], starts_[block->id] + 1);
  }

 private:
  using Life = std::map<std::uint32_t, std::uint32_t>;  // from, and up to

  static bool overlaps(const Life& life, std::uint32_t from, std::uint32_t to) {
    const auto after = life.lower_bound(to);
    return after != life.begin() && std::prev(after)->second > from;
  }

  Life& life_of(const Node* value) {
    const auto [known, is_new] = lives_.try_emplace(value->id);
    Life& life = known->second;
    if (!is_new) return life;
    const Block* home = variables_.home(value);
    const auto defined = definitions_.find(value->id);
    const std::uint32_t born = defined != definitions_.end() ? defined->second : starts_[home->id];
    life[born] = born + 1;
    for (auto waiting = uses_[value->id]; !waiting.empty();) {
      function_.spend(1);
      const auto [block, position] = waiting.back();
      waiting.pop_back();
      std::uint32_t& end = life[block == home ? born : starts_[block->id]];
      end = std::max(end, position + 1);
      if (block == home || std::exchange(marks_[block->id], value) == value) continue;
      for (const Block* from : block->predecessors) waiting.emplace_back(from, starts_[from->id + 1] - 1);
    }
    return life;
  }

  Variables& variables_;
  Function& function_;
  std::vector<std::uint32_t> starts_;
  std::vector<const Node*> marks_;
  std::map<std::uint32_t, std::uint32_t> definitions_;  // these three by node
  std::map<std::uint32_t, std::vector<std::pair<const Block*, std::uint32_t>>> uses_;
  std::map<std::uint32_t, Life> lives_;
};

Variables::Variables(Function& function) : function_(function), homes_(function), owners_(function) {
  make_room_for_copies(function);
  nodes_ = live_nodes(function);
  homes_ = schedule(function, nodes_);
  for (Node* node : nodes_) owners_[node] = homes_[node] != nullptr ? node : nullptr;
  Lives lives(*this);
  coalesce(lives);
  for (Block* block : function.blocks) {
    if (block->exit == Exit::jump) add_copies(block, block->successors[0]);
  }
  for (Block* block : function.blocks) hoist_copies(lives, block);
}

Variables::Variables(Function& function, std::vector<Node*> variables)
    : function_(function),
      nodes_(std::move(variables)),
      homes_(function),
      owners_(function),
      come_from_ssa_(false) {
  for (Node* node : nodes_) owners_[node] = node;
}

void Variables::visit(const Node* value, const std::function<void(const Node*)>& visitor) const {
  function_.spend(1);
  visitor(value);
  if (is_named(value)) return;
  for (const Node* operand : value->operands) visit(operand, visitor);
  if (value->op == Op::copy && value->constant == embedded_assignment)
    visit({value->operand(0), value->operand(0)}, visitor);
}

void Variables::visit(const Assignment& assignment, const std::function<void(const Node*)>& visitor) const {
  if (assignment.target != assignment.value) return visit(assignment.value, visitor);
  for (const Node* operand : assignment.value->operands) visit(operand, visitor);
}

bool Variables::is_harmless(const Assignment& assignment) const {
  const auto may_trap = [](const Node* node) {
    return is_effect(node->op) || (is_division(node->op) && node->constant != 0);
  };
  bool is_safe =
      assignment.target != nullptr && (assignment.target != assignment.value ||
                                       assignment.value->op == Op::copy || !may_trap(assignment.value));
  visit(assignment, [&](const Node* node) { is_safe &= is_named(node) || !may_trap(node); });
  return is_safe;
}

// What goes round a loop matters most, and a mere update least.
void Variables::coalesce(Lives& lives) {
  for (const int round : {0, 1, 2}) {
    for (const Block* block : function_.blocks | std::views::reverse) {
      const auto is_back = [&](const Block* from) { return from->id >= block->id; };
      const bool is_header = std::ranges::any_of(block->predecessors, is_back);
      for (Node* phi : block->phis) {
        for (std::size_t index = 0; index < phi->operands.size(); ++index) {
          const bool goes_round = is_back(block->predecessors[index]);
          Node* partner = phi->operand(index);
          if (round == 2) partner = goes_round || !is_header ? updated_value(partner, homes_) : nullptr;
          if (partner != nullptr && is_named(partner) && (round > 0 || goes_round))
            lives.try_to_share(phi, partner);
        }
      }
    }
  }
  for (Node* node : nodes_) {
    if (is_named(node)) owners_[node] = lives.owner(node);
  }
}

// The copies on an edge happen at once, so each waits until no other reads its variable.
void Variables::add_copies(Block* from, const Block* to) {
  std::vector<Assignment> waiting;
  for (Node* phi : to->phis) {
    Node* value = incoming(phi, from);
    if (value->op != Op::undefined && of(value) != of(phi)) waiting.push_back({phi, value});
  }
  std::ranges::stable_sort(waiting, {}, [](const Assignment& copy) {
    return copy.value->is_constant() ||
           (copy.value->is_by_constant(Op::add) && copy.value->operand(0) == copy.target);
  });
  while (!waiting.empty()) {
    const auto ready = std::ranges::find_if(waiting, [&](const Assignment& copy) {
      return std::ranges::none_of(waiting, [&](const Assignment& other) {
        return &other != &copy && reads(other.value, of(copy.target));
      });
    });
    if (ready != waiting.end()) {
      from->assignments.push_back(*ready);
      waiting.erase(ready);
      continue;
    }
    auto saved = std::ranges::find_if(
        waiting, [&](const Assignment& copy) { return !is_named(copy.value) && !is_leaf(copy.value->op); });
    if (saved == waiting.end())
      saved = std::ranges::find_if(waiting, [](const Assignment& copy) {
        return copy.value->op != Op::copy && !copy.value->is_constant();
      });
    if (saved == waiting.end()) throw GiveUp("its variables cannot be put in order");
    Node* temporary =
        nodes_.emplace_back(function_.make_effect(from, Op::copy, saved->value->width, {saved->value}));
    owners_[temporary] = saved->value = temporary;
    homes_[temporary] = from;
    from->assignments.push_back({temporary, temporary});
  }
}

// Moves a loop's step up before its test, so that the test can be last.
void Variables::hoist_copies(Lives& lives, Block* block) {
  if (block->exit != Exit::branch) return;
  for (const std::size_t side : {0U, 1U}) {
    Block* edge = block->successors[side];
    Block* other = block->successors[1 - side];
    const auto can_move = [&](const Assignment& assignment) {
      return is_harmless(assignment) && !lives.is_needed_in(of(assignment.target), other) &&
             !reads(block->values[0], of(assignment.target));
    };
    if (edge->predecessors.size() != 1 || edge->exit != Exit::jump || !edge->effects.empty()) continue;
    if (edge->successors[0]->id <= block->id && std::ranges::all_of(edge->assignments, can_move)) {
      block->assignments.insert(block->assignments.end(), edge->assignments.begin(), edge->assignments.end());
      return edge->assignments.clear();
    }
  }
}

}  // namespace rea::decompiler
