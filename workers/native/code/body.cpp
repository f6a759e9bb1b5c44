#include "workers/native/code/body.h"

#include <algorithm>
#include <map>

#include "workers/native/sorted.h"

namespace rea::native {

bool Footprint::has_table_at(Address address) const {
  return std::ranges::find(tables, address, &JumpTable::start) != tables.end();
}

const Step* Body::step_at(Address address) const {
  const Step* step = last_at_or_before(steps, address, &Step::address);
  return step != nullptr && address < step->end() ? step : nullptr;
}

std::vector<Address> Body::labels() const {
  std::vector<bool> is_target(end - start);
  const auto mark = [&](Address target) {
    if (contains(target)) is_target[target - start] = true;
  };
  for (const Step& step : steps) {
    if (step.is_direct_jump()) mark(step.use.target);
  }
  for (const JumpTable& table : tables) std::ranges::for_each(table.targets, mark);
  std::vector<Address> found;
  for (const Step& step : steps) {
    if (is_target[step.address - start]) found.push_back(step.address);
  }
  return found;
}

std::vector<analysis::Block> Body::blocks() const {
  const std::vector<Address> targets = labels();
  const auto is_label = [&](Address address) {
    return std::binary_search(targets.begin(), targets.end(), address);
  };
  std::map<Address, const JumpTable*> table_of;
  for (const JumpTable& table : tables) table_of[table.jump] = &table;

  std::vector<analysis::Block> found;
  bool is_open = false;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const Step& step = steps[index];
    if (!is_open) found.push_back({.start = step.address});
    const bool has_next = index + 1 < steps.size() && steps[index + 1].address == step.end();
    is_open = has_next && step.falls_through() && step.flow != Flow::branch && !is_label(step.end());
    if (is_open) continue;

    analysis::Block& block = found.back();
    block.end = step.end();
    if (const auto table = table_of.find(step.address); table != table_of.end())
      block.successors = table->second->targets;
    if (step.is_direct_jump()) block.successors.push_back(step.use.target);
    std::erase_if(block.successors, [&](Address target) { return !is_label(target); });
    if (has_next && step.falls_through()) block.successors.push_back(step.end());
    sort_distinct(block.successors);
  }
  return found;
}

bool Body::never_returns() const {
  const auto may_leave = [&](const Step& step) {
    return step.flow == Flow::exit || step.flow == Flow::indirect_jump ||
           (step.is_direct_jump() && !contains(step.use.target));
  };
  // A breakpoint alone proves nothing: a debugger goes on from it.
  return !is_irregular && !steps.empty() && !(steps.back().flow == Flow::trap && steps.size() == 1) &&
         std::none_of(steps.begin(), steps.end(), may_leave);
}

bool Body::has_balanced_stack() const {
  const auto is_reached_at = [&](Address address, std::int64_t depth) {
    const Step* step = step_at(address);
    return step == nullptr || step->stack_depth == Step::no_depth || step->stack_depth == depth;
  };
  return std::ranges::all_of(steps, [&](const Step& step) {
    const std::int64_t depth = step.stack_depth;
    if (depth == Step::no_depth) return true;
    const bool stays = step.is_direct_jump() && contains(step.use.target);
    if (step.flow == Flow::exit || (step.flow == Flow::jump && !stays)) return depth == 0;
    if (stays && !is_reached_at(step.use.target, depth)) return false;
    // What follows a call that never returns, and its padding, belongs to another path.
    const bool goes_on = step.falls_through() && !step.is_call() && !step.is_padding;
    return !goes_on || is_reached_at(step.end(), depth + step.stack_growth);
  });
}

std::optional<Address> Body::forwarding_slot() const {
  constexpr std::size_t longest_stub = 6;
  if (steps.empty() || steps.size() > longest_stub || steps.back().flow != Flow::indirect_jump)
    return std::nullopt;
  if (std::any_of(steps.begin(), steps.end() - 1, [](const Step& step) { return step.flow != Flow::next; }))
    return std::nullopt;
  const Use& use = steps.back().use;
  return use.kind == ReferenceKind::jump ? std::optional(use.target) : std::nullopt;
}

}  // namespace rea::native
