#include "workers/jvm/decompile/clauses.h"

#include <algorithm>

#include "workers/jvm/decompile/finally.h"

namespace rea::jvm {
namespace {

// The variable that gets the exception if any reads it, and where the code goes on.
using Handling = std::pair<const Node*, Position>;

Handling handling_of(MethodIr& method, const Clause& clause) {
  const Node* exception = clause.landing->assignments[0].target;
  Position at = past_jumps(method.function, {clause.landing, 1});
  while (!at.is_at_exit() && at.assignment().value == exception && at.assignment().target != exception &&
         method.variable(exception).reads == 1 && method.variable(exception).writes == 1) {
    exception = at.assignment().target;
    at = past_jumps(method.function, {at.block, at.index + 1});
  }
  return {method.variable(exception).reads > 0 ? exception : nullptr, at};
}

// `catch (A | B e)` has a start for each class. Two are joined if one follows the other wherever either is.
bool join_alternatives(MethodIr& method) {
  std::map<const Clause*, std::size_t> uses;
  std::map<std::pair<const Clause*, const Clause*>, std::size_t> pairs;
  for (const auto& [block, protection] : method.protections) {
    method.function.spend(16 * protection.clauses.size());
    const Clause* before = nullptr;
    for (const Clause* clause : protection.can_throw ? protection.clauses : Clauses()) {
      ++uses[clause];
      ++pairs[{std::exchange(before, clause), clause}];
    }
  }
  for (Clause& kept : method.clauses) {
    for (auto pair = pairs.lower_bound({&kept, nullptr}); pair != pairs.end() && pair->first.first == &kept;
         ++pair) {
      const Clause& other = *pair->first.second;
      if (pair->second != uses[&kept] || pair->second != uses[&other] || kept.types.empty() ||
          other.types.empty() || handling_of(method, kept) != handling_of(method, other))
        continue;
      kept.types.insert(kept.types.end(), other.types.begin(), other.types.end());
      method.operations[kept.landing->assignments[0].value->number()].type = throwable_type;
      for (auto& [block, protection] : method.protections) std::erase(protection.clauses, &other);
      return true;
    }
  }
  return false;
}

bool merge_repeats(MethodIr& method) {
  std::map<std::pair<std::vector<Type>, Handling>, const Clause*> first;
  std::map<const Clause*, const Clause*> merged;
  for (const Clause& clause : method.clauses) {
    if (clause.landing->assignments.empty()) continue;
    const auto [known, is_new] = first.try_emplace({clause.types, handling_of(method, clause)}, &clause);
    if (!is_new) merged[&clause] = known->second;
  }
  if (merged.empty()) return false;
  for (auto& [block, protection] : method.protections) {
    method.function.spend(protection.clauses.size() * protection.clauses.size());
    for (const Clause* clause : std::exchange(protection.clauses, {})) {
      if (merged.contains(clause)) clause = merged.at(clause);
      if (std::ranges::count(protection.clauses, clause) == 0) protection.clauses.push_back(clause);
    }
  }
  return true;
}

}  // namespace

bool merge_equal_clauses(MethodIr& method) {
  method.count_mentions();
  bool has_changed = merge_repeats(method);
  while (join_alternatives(method)) has_changed = true;
  return has_changed;
}

void add_hidden_clauses(Clauses& clauses, const Block* landing, const Clauses& outer) {
  const auto own = std::ranges::find(clauses, landing, &Clause::landing);
  if (own == clauses.end()) return;
  Clauses whole(clauses.begin(), own + 1);
  auto next = own + 1;
  for (const Clause* clause : outer) {
    const auto hides = [&](const Clause* inner) {
      return inner->types.empty() || inner->types[0] == throwable_type || inner->types == clause->types;
    };
    if (std::ranges::count(whole, clause) > 0) return;
    if (next != clauses.end() && *next == clause) {
      ++next;
    } else if (std::ranges::none_of(whole, hides)) {
      return;
    }
    whole.push_back(clause);
  }
  if (next == clauses.end()) clauses = std::move(whole);
}

}  // namespace rea::jvm
