#include "workers/engine/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "workers/engine/function_ranking.h"
#include "workers/engine/list_change.h"
#include "workers/engine/mentions.h"
#include "workers/engine/method_changes.h"
#include "workers/engine/name_lookup.h"

namespace rea::engine {
namespace {

using analysis::FunctionChange;
using analysis::ListChange;
using analysis::SharedText;

ListChange<SharedText> shared_change(const std::vector<std::string>& before,
                                     const std::vector<std::string>& after) {
  const ListChange<std::string> change = change_between(before, after);
  return {{change.gained.begin(), change.gained.end()}, {change.lost.begin(), change.lost.end()}};
}

std::vector<std::string> texts_of(const std::vector<SharedText>& texts) {
  std::vector<std::string> copies;
  for (const SharedText& text : texts) copies.emplace_back(text.view());
  return copies;
}

std::vector<std::uint32_t> files_meant(const Browser* browser, std::optional<std::uint32_t> file,
                                       bool means_all) {
  std::vector<std::uint32_t> files(means_all && browser != nullptr ? browser->files().size() : 0);
  std::iota(files.begin(), files.end(), 0U);
  if (file && browser != nullptr) files.push_back(*file);
  return files;
}

void add_damage(analysis::ProgramDiff& diff, const Browser* browser, const std::vector<std::uint32_t>& files,
                std::string_view build) {
  if (browser == nullptr) return;
  for (const auto& [file, reason] : browser->program().damage) {
    if (std::ranges::binary_search(files, file))
      diff.limitations.push_back(fmt::format("The {} file was not read in full: {}.", build, reason));
  }
}

}  // namespace

struct Comparison::Uses {
  std::vector<std::string> calls;
  std::vector<std::string> strings;
};

Comparison::Side::Side(const Browser* program)
    : browser(program),
      build(program != nullptr ? Build(program->program().units(), program->files()) : Build({}, {})),
      units_by_file(program != nullptr ? program->files().size() : 0) {
  for (std::uint32_t unit = 0; unit < build.units.size(); ++unit) {
    units_by_file.at(build.units[unit].file).push_back(unit);
    if (const std::optional<Address> address = build.units[unit].procedure) unit_at[*address] = unit;
  }
}

Comparison::Comparison(const Browser* before, const Browser& after) : before_(before), after_(&after) {
  match_units(before_.build, after_.build);
}

const Symbol* Comparison::symbol_now(const Side& side, Address address) const {
  const auto unit = side.unit_at.find(address);
  if (&side == &after_ || unit == side.unit_at.end() || side.build.counterpart[unit->second] == no_unit)
    return side.browser->symbol_at(address);
  return after_.browser->symbol_at(
      after_.build.units[side.build.counterpart[unit->second]].procedure.value());
}

// Callees go by the names that they have now, and without qualifiers, which depend on what else was read.
Comparison::Uses Comparison::uses_of(const Side& side, std::uint32_t unit) const {
  Uses uses;
  const Symbol* procedure =
      unit != no_unit ? side.browser->symbol_at(*side.build.units[unit].procedure) : nullptr;
  if (procedure == nullptr) return uses;
  std::vector<Edge> edges = side.browser->edges_from(*procedure);
  std::unordered_set<Address> seen;
  for (const Edge& edge : edges) {
    if (!seen.insert(edge.target).second) continue;
    if (const analysis::Item* string = side.browser->string_at(edge.target))
      uses.strings.push_back(string->text);
    const Symbol* callee = symbol_now(side, edge.target);
    if (callee != nullptr && callee->kind != Symbol::Kind::other) uses.calls.push_back(callee->name);
  }
  return uses;
}

void Comparison::add_change(analysis::ProgramDiff& diff, std::uint32_t old_unit,
                            std::uint32_t new_unit) const {
  const Unit* before = old_unit != no_unit ? &before_.build.units[old_unit] : nullptr;
  const Unit* after = new_unit != no_unit ? &after_.build.units[new_unit] : nullptr;
  const Unit& latest = after != nullptr ? *after : *before;
  if (!latest.procedure)
    return add_declaration(diff.declarations, before_.build, after_.build, old_unit, new_unit);
  const Uses old_uses = uses_of(before_, old_unit);
  const Uses new_uses = uses_of(after_, new_unit);
  FunctionChange& change = diff.functions.emplace_back(
      FunctionChange{.name = SharedText(latest.label),
                     .old_address = before != nullptr ? before->procedure : std::nullopt,
                     .new_address = after != nullptr ? after->procedure : std::nullopt,
                     .old_instructions = before != nullptr ? before->length : 0,
                     .new_instructions = after != nullptr ? after->length : 0,
                     .calls = shared_change(old_uses.calls, new_uses.calls),
                     .strings = shared_change(old_uses.strings, new_uses.strings)});
  const std::size_t gained = change.calls.gained.size() + change.strings.gained.size();
  if (after != nullptr)
    change.appraisal.weight = static_cast<std::uint16_t>(1 + 2 * std::min<std::size_t>(gained, 5));
}

void Comparison::add_rename(analysis::ProgramDiff& diff, const Unit& before, const Unit& after) const {
  const bool is_renumbered = before.naming == Unit::Naming::numbered &&
                             after.naming == Unit::Naming::numbered && before.stem == after.stem;
  if (before.key != after.key && !is_renumbered) diff.renames.push_back(before.label + " -> " + after.label);
}

// A method that has gained a parameter is another to the machine, and the same to its reader.
void Comparison::pair_changed_signatures(std::vector<FunctionChange>& functions) const {
  std::map<std::string_view, std::array<std::vector<FunctionChange*>, 2>>
      unpaired;  // removed and added, by name
  for (FunctionChange& function : functions) {
    if (function.old_address && function.new_address) continue;
    const Symbol* symbol = function.new_address ? after_.browser->symbol_at(*function.new_address)
                                                : before_.browser->symbol_at(function.old_address.value());
    if (symbol != nullptr) unpaired[symbol->name][function.new_address ? 1 : 0].push_back(&function);
  }
  for (const auto& [name, sides] : unpaired) {
    if (sides[0].size() != 1 || sides[1].size() != 1) continue;
    FunctionChange& before = *sides[0][0];
    FunctionChange& after = *sides[1][0];
    after.old_address = std::exchange(before.old_address, std::nullopt);
    after.old_instructions = before.old_instructions;
    after.calls = shared_change(texts_of(before.calls.lost), texts_of(after.calls.gained));
    after.strings = shared_change(texts_of(before.strings.lost), texts_of(after.strings.gained));
  }
  std::erase_if(functions, [](const FunctionChange& each) { return !each.old_address && !each.new_address; });
}

void Comparison::describe_functions(analysis::ProgramDiff& diff, const analysis::ComparisonQuery& query) {
  for (FunctionChange& function : diff.functions) {
    // The session knows only whole names, so one that was asked for by a suffix gets that as its clue.
    const Symbol* symbol = function.new_address ? after_.browser->symbol_at(*function.new_address)
                                                : before_.browser->symbol_at(*function.old_address);
    if (symbol != nullptr && !function.answers_to(query.wanted_function) &&
        may_mean(query.wanted_function, *symbol))
      function.clue.text = SharedText(query.wanted_function);
    if (instructions_left_ == 0 && !function.answers_to(query.wanted_function)) continue;
    instructions_left_ -= std::min<std::uint64_t>(instructions_left_, function.new_instructions);
    const Targets targets =
        function.old_address && function.new_address
            ? targets_of(before_.build, after_.build, before_.unit_at.at(*function.old_address),
                         after_.unit_at.at(*function.new_address))
            : Targets();
    add_hunks(function, symbol != nullptr && symbol->is_secondary, targets,
              before_.browser != nullptr ? &before_.browser->program() : nullptr, after_.browser->program(),
              query);
  }
}

analysis::ProgramDiff Comparison::changes(const analysis::ComparisonQuery& query) {
  const bool means_all = !query.file && !query.old_file;
  const std::vector<std::uint32_t> old_files = files_meant(before_.browser, query.old_file, means_all);
  const std::vector<std::uint32_t> new_files = files_meant(after_.browser, query.file, means_all);
  analysis::ProgramDiff diff;
  for (const std::uint32_t file : new_files) {
    for (const std::uint32_t unit : after_.units_by_file.at(file)) {
      const std::uint32_t old_unit = after_.build.counterpart[unit];
      if (old_unit != no_unit) add_rename(diff, before_.build.units[old_unit], after_.build.units[unit]);
      if (old_unit == no_unit || !is_same(before_.build, after_.build, unit)) {
        add_change(diff, old_unit, unit);
      } else if (after_.build.units[unit].procedure) {
        ++diff.totals.unchanged;
      }
    }
  }
  for (const std::uint32_t file : old_files) {
    for (const std::uint32_t unit : before_.units_by_file.at(file)) {
      const std::uint32_t new_unit = before_.build.counterpart[unit];
      // No new file speaks for a removed one.
      const bool is_told_here = new_unit != no_unit && new_files.empty();
      if (is_told_here) add_rename(diff, before_.build.units[unit], after_.build.units[new_unit]);
      if (new_unit == no_unit || (is_told_here && !is_same(before_.build, after_.build, new_unit)))
        add_change(diff, unit, new_unit);
    }
  }
  add_damage(diff, before_.browser, old_files, "old");
  add_damage(diff, after_.browser, new_files, "new");
  pair_changed_signatures(diff.functions);
  describe_functions(diff, query);
  rank_functions(diff, query);
  return diff;
}

}  // namespace rea::engine
