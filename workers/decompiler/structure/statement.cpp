#include "workers/decompiler/structure/statement.h"

#include <algorithm>

#include "workers/decompiler/ir/graph.h"
#include "workers/decompiler/structure/flow.h"

namespace rea::decompiler {
namespace {

constexpr int most_attempts = 4;
constexpr std::size_t most_repeated_statements = 3;
constexpr std::size_t most_copies = 4;

using Edges = std::vector<std::pair<Block*, Block*>>;

// Compilers merge equal tails. Parting them again spares a jump to such a tail, or over it.
Edges edges_worth_a_copy(Function& function, const Edges& jumps) {
  const Dominators dominators(function);
  const auto is_short = [&](const Block* block) {
    const auto is_forward = [&](const Block* from) { return from->id < block->id; };
    return block->exit != Exit::attempt && block->successors.size() <= 1 &&
           block->assignments.size() <= most_repeated_statements && block->predecessors.size() > 1 &&
           block->predecessors.size() <= most_copies && std::ranges::all_of(block->predecessors, is_forward);
  };
  Edges edges;
  for (const auto& [from, to] : jumps) {
    if (is_short_ending(to)) edges.emplace_back(from, to);
  }
  if (!edges.empty()) return edges;
  for (const auto& [from, to] : jumps) {
    if (to->id <= from->id) continue;
    function.spend(to->id - dominators.parent(to)->id);
    const std::size_t before = edges.size();
    for (std::uint32_t id = dominators.parent(to)->id + 1; id < to->id; ++id) {
      Block* passed = function.blocks[id];
      if (!is_short(passed) || !dominators.dominates(dominators.parent(passed), from) ||
          dominators.dominates(passed, from))
        continue;
      for (Block* source : passed->predecessors) edges.emplace_back(source, passed);
    }
    if (edges.size() == before && is_short(to) && to->successors.empty()) edges.emplace_back(from, to);
  }
  return edges;
}

}  // namespace

void for_each_statement(const Statements& statements, const std::function<void(const Statement&)>& visit) {
  for (const Statement& statement : statements) {
    visit(statement);
    for (const Statements* part : {&statement.setup, &statement.body, &statement.otherwise})
      for_each_statement(*part, visit);
  }
}

Statements structure(Function& function, const Variables& variables) {
  prepare_flow(function, variables);
  Statements best;
  std::size_t fewest_jumps = SIZE_MAX;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    Statements statements = nest_blocks(function);
    polish(function, variables, statements);
    Edges jumps;
    for_each_statement(statements, [&](const Statement& statement) {
      if (statement.kind == Statement::Kind::jump) jumps.emplace_back(statement.from, statement.block);
    });
    if (jumps.size() < fewest_jumps) {
      fewest_jumps = jumps.size();
      best = std::move(statements);
    }
    const Edges edges = edges_worth_a_copy(function, jumps);
    if (edges.empty()) break;
    for (const auto& [from, to] : edges) {
      if (has_edge(from, to) && to->predecessors.size() > 1) duplicate_for(function, from, to);
    }
    order_blocks(function);
  }
  return best;
}

}  // namespace rea::decompiler
