#include "workers/native/diff/function_changes.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "workers/engine/list_change.h"
#include "workers/native/diff/function_matching.h"
#include "workers/native/diff/variable_matching.h"
#include "workers/native/names.h"

namespace rea::native {
namespace {

using analysis::FunctionChange;
using analysis::FunctionClue;
using analysis::ListChange;
using analysis::SharedText;
using engine::change_between;
using engine::empty_text;
using Cause = FunctionChange::Cause;
using Identity = VariableMatching::Identity;
using Index = std::uint32_t;

bool is_identifier(std::string_view text) {
  const bool is_one_word =
      std::all_of(text.begin(), text.end(), [](unsigned char c) { return std::isalnum(c) || c == '_'; });
  return is_one_word && text.find('_') != text.npos &&
         std::any_of(text.begin(), text.end(), [](char c) { return c >= 'a' && c <= 'z'; });
}

// Unlike a version, a date or the path of a source file.
bool is_message(std::string_view text) {
  const auto letters = std::ranges::count_if(text, [](unsigned char c) { return std::isalpha(c) != 0; });
  return letters >= 6 && 3 * letters >= 2 * std::ssize(text) &&
         (text.find('/') == text.npos || text.find(' ') != text.npos);
}

struct Clue {
  FunctionClue::Kind kind = FunctionClue::Kind::none;
  TextId text = empty_text;
};

// One build, and what to call its functions.
class Build {
 public:
  Build(const BinarySummary& summary, TextTable& texts)
      : graph(summary.functions, texts), texts_(texts), names_(graph.names) {
    users_.resize(texts.size());
    for (const std::vector<TextId>& strings : graph.strings) {
      for (const TextId text : strings) ++users_[text];
    }
  }

  TextId name(Index index) {
    if (names_[index] == empty_text) names_[index] = texts_.id_of(graph.functions[index].inferred_name);
    if (names_[index] == empty_text)
      names_[index] = texts_.id_of_copy(fmt::format("sub_{:x}", graph.functions[index].address));
    return names_[index];
  }

  TextId name_as_removed(Index index) {
    const auto [known, is_new] = removed_names_.try_emplace(index);
    if (is_new) known->second = texts_.id_of_copy(fmt::format("{} (removed)", texts_[name(index)]));
    return known->second;
  }

  // An identifier that only one function uses is most often its own __func__.
  [[nodiscard]] Clue clue(Index index) const {
    if (graph.names[index] != empty_text || graph.functions[index].inferred_name.ends_with(inferred_suffix))
      return {};
    TextId own = empty_text;
    for (const TextId text : graph.strings[index]) {
      if (texts_[text].size() < 6 || users_[text] > 1) continue;
      if (own == empty_text || (is_identifier(texts_[text]) && !is_identifier(texts_[own]))) own = text;
    }
    return own == empty_text ? nearest_named_caller(index) : Clue{FunctionClue::Kind::own_string, own};
  }

  CallGraph graph;

 private:
  [[nodiscard]] Clue nearest_named_caller(Index index) const {
    constexpr std::size_t most_visits = 64;
    std::vector<Index> visited{index};
    for (std::size_t next = 0; next < visited.size(); ++next) {
      for (const Index caller : graph.callers[visited[next]]) {
        if (graph.names[caller] != empty_text)
          return {next == 0 ? FunctionClue::Kind::caller : FunctionClue::Kind::indirect_caller,
                  graph.names[caller]};
        if (visited.size() == most_visits) break;
        if (std::find(visited.begin(), visited.end(), caller) == visited.end()) visited.push_back(caller);
      }
    }
    return {};
  }

  TextTable& texts_;
  std::vector<TextId> names_;         // with those that have been made up
  std::vector<std::uint32_t> users_;  // by string
  std::unordered_map<Index, TextId> removed_names_;
};

class FunctionComparison {
 public:
  FunctionComparison(const BinarySummary& before, const BinarySummary& after,
                     const analysis::ProgramDiff& outline)
      : old_(before, texts_),
        new_(after, texts_),
        matching_(match_functions(old_.graph, new_.graph)),
        variables_(before, after) {
    for (const std::string& name : outline.imports.gained) new_imports_.insert(texts_.id_of(name));
    for (const std::string_view text : after.own_strings) new_strings_.insert(texts_.id_of(text));
    match_variables();
  }

  // Counts the functions that are the same, and notes the others.
  Counterparts compare(analysis::FunctionTotals& totals) {
    for (Index index = 0; index < matching_.new_of.size(); ++index) {
      if (const auto cause = difference_of(index))
        changed_.emplace_back(index, matching_.new_of[index], *cause);
    }
    totals.unchanged += matching_.new_of.size() - changed_.size();
    for (Index index = 0; index < matching_.old_of.size(); ++index) {
      if (matching_.old_of[index] == no_function) changed_.emplace_back(no_function, index, Cause::code);
    }

    Counterparts counterparts{.variables = std::move(variables_)};
    for (Index index = 0; index < matching_.new_of.size(); ++index) {
      if (matching_.new_of[index] == no_function) continue;
      const FunctionSummary& before = old_.graph.functions[index];
      const FunctionSummary& after = new_.graph.functions[matching_.new_of[index]];
      counterparts.functions.emplace(before.address, after.address);
      if (before.data != after.data) counterparts.with_other_data.insert(after.address);
    }
    return counterparts;
  }

  // Takes what each function uses from the graphs, and not from the summaries.
  std::vector<FunctionChange> describe_changes() {
    std::vector<FunctionChange> changes;
    changes.reserve(changed_.size());
    for (const auto& [old_index, new_index, cause] : changed_)
      changes.push_back(change_of(old_index, new_index, cause));
    std::ranges::sort(changes, {}, [](const FunctionChange& change) {
      return std::tuple(-change.appraisal.weight, !change.old_address, change.old_address,
                        change.new_address);
    });
    return changes;
  }

 private:
  void match_variables() {
    for (Index index = 0; index < matching_.new_of.size(); ++index) {
      if (!has_equal_code(index, matching_.new_of[index])) continue;
      const FunctionSummary& a = old_.graph.functions[index];
      const FunctionSummary& b = new_.graph.functions[matching_.new_of[index]];
      for (std::size_t at = 0; at < a.variables.size(); ++at)
        variables_.vote(a.variables[at], b.variables[at]);
      if (a.data != b.data || a.pointees.size() != b.pointees.size()) continue;
      for (std::size_t at = 0; at < a.pointees.size(); ++at) {
        if (old_.graph.number_of(a.pointees[at]) == no_function)
          variables_.vote(a.pointees[at], b.pointees[at]);
      }
    }
    variables_.count_votes();
  }

  [[nodiscard]] bool has_equal_code(Index old_index, Index new_index) const {
    if (new_index == no_function) return false;
    const FunctionSummary& a = old_.graph.functions[old_index];
    const FunctionSummary& b = new_.graph.functions[new_index];
    return a.hash == b.hash && a.callees.size() == b.callees.size() &&
           a.variables.size() == b.variables.size();
  }

  // The hash does not say which function or variable is meant: a call may have been redirected.
  [[nodiscard]] std::optional<Cause> difference_of(Index old_index) const {
    const Index new_index = matching_.new_of[old_index];
    if (!has_equal_code(old_index, new_index) || !has_same_callees(old_index, new_index, 2))
      return Cause::code;
    const FunctionSummary& a = old_.graph.functions[old_index];
    const FunctionSummary& b = new_.graph.functions[new_index];
    const Identity variables = variables_.identity_of(a.variables, b.variables);
    if (variables == Identity::other) return Cause::other_variable;
    if (a.data.own != b.data.own) return Cause::data;
    if (variables == Identity::unknown || a.data != b.data ||
        !std::ranges::equal(a.pointees, b.pointees,
                            std::bind_front(&FunctionComparison::is_same_pointee, this)))
      return Cause::unknown;
    return std::nullopt;
  }

  [[nodiscard]] bool is_same_pointee(Address before, Address after) const {
    const Index old_index = old_.graph.number_of(before);
    if (old_index != no_function) return is_same_callee(old_index, new_.graph.number_of(after), 1);
    return variables_.identity_of(before, after) == Identity::same;
  }

  [[nodiscard]] bool has_same_callees(Index old_index, Index new_index, int depth) const {
    return std::ranges::equal(old_.graph.callees[old_index], new_.graph.callees[new_index],
                              [&](Index a, Index b) { return is_same_callee(a, b, depth); });
  }

  // Copies of one function are interchangeable if they also use the same functions and data.
  [[nodiscard]] bool is_same_callee(Index old_index, Index new_index, int depth) const {
    if (old_index == no_function || new_index == no_function) return old_index == new_index;
    if (matching_.new_of[old_index] == new_index) return true;
    const FunctionSummary& a = old_.graph.functions[old_index];
    const FunctionSummary& b = new_.graph.functions[new_index];
    return depth > 0 && has_equal_code(old_index, new_index) && a.data == b.data && a.pointees.empty() &&
           variables_.identity_of(a.variables, b.variables) == Identity::same &&
           has_same_callees(old_index, new_index, depth - 1);
  }

  // Old callees go by the names of their counterparts, so that one that moved is neither gained nor lost.
  std::vector<TextId> calls_of(const Build& build, Index index) {
    if (index == no_function) return {};
    std::vector<TextId> calls = build.graph.imports[index];
    for (const Index callee : build.graph.callees[index]) {
      if (callee == no_function) continue;
      const Index counterpart = &build == &old_ ? matching_.new_of[callee] : callee;
      calls.push_back(counterpart == no_function ? old_.name_as_removed(callee) : new_.name(counterpart));
    }
    return calls;
  }

  static std::vector<TextId> strings_of(const Build& build, Index index) {
    return index == no_function ? std::vector<TextId>() : build.graph.strings[index];
  }

  FunctionChange change_of(Index old_index, Index new_index, Cause cause) {
    const bool is_removed = new_index == no_function;
    const Clue clue = is_removed ? old_.clue(old_index) : new_.clue(new_index);
    const auto calls = change_between(calls_of(old_, old_index), calls_of(new_, new_index));
    const auto strings = change_between(strings_of(old_, old_index), strings_of(new_, new_index));
    FunctionChange change{.cause = cause,
                          .name = shared(is_removed ? old_.name(old_index) : new_.name(new_index)),
                          .clue = {clue.kind, shared(clue.text)},
                          .calls = shared(calls),
                          .strings = shared(strings)};
    if (old_index != no_function) {
      change.old_address = old_.graph.functions[old_index].address;
      change.old_instructions = old_.graph.functions[old_index].instruction_count;
    }
    if (!is_removed) {
      change.new_address = new_.graph.functions[new_index].address;
      change.new_instructions = new_.graph.functions[new_index].instruction_count;
    }
    const int weight = weight_of(change, calls.gained, strings.gained);
    change.appraisal.weight = static_cast<std::uint16_t>(weight);
    return change;
  }

  [[nodiscard]] int weight_of(const FunctionChange& change, const std::vector<TextId>& calls_gained,
                              const std::vector<TextId>& strings_gained) const {
    const auto few = [](std::size_t count) { return static_cast<int>(std::min<std::size_t>(count, 3)); };
    if (change.cause != Cause::code) return change.cause == Cause::unknown ? 0 : 2;
    int weight = 0;
    for (const TextId call : calls_gained) {
      if (new_imports_.contains(call))
        weight = std::max(weight, analysis::is_powerful_import(texts_[call]) ? 1000 : 12);
    }
    // No compiler makes up a message, and a fix often brings one.
    const auto is_new_message = [&](TextId text) {
      return new_strings_.contains(text) && is_message(texts_[text]);
    };
    if (const int messages = few(std::ranges::count_if(strings_gained, is_new_message)))
      weight += 16 + 4 * messages;
    const std::uint32_t growth = std::max(change.old_instructions, change.new_instructions) -
                                 std::min(change.old_instructions, change.new_instructions);
    if (!change.old_address || !change.new_address) return weight + (change.new_address ? 6 : 1);
    return weight + 2 * few(calls_gained.size()) + few(change.calls.lost.size()) +
           few(strings_gained.size()) + few(growth);
  }

  SharedText shared(TextId text) { return shared_.try_emplace(text, texts_[text]).first->second; }

  ListChange<SharedText> shared(const ListChange<TextId>& change) {
    const auto all = [&](const std::vector<TextId>& ids) {
      std::vector<SharedText> texts(ids.size());
      std::ranges::transform(ids, texts.begin(), [&](TextId id) { return shared(id); });
      return texts;
    };
    return {all(change.gained), all(change.lost)};
  }

  TextTable texts_;
  Build old_;
  Build new_;
  FunctionMatching matching_;
  VariableMatching variables_;
  std::vector<std::tuple<Index, Index, Cause>> changed_;
  std::unordered_set<TextId> new_imports_;
  std::unordered_set<TextId> new_strings_;
  std::unordered_map<TextId, SharedText> shared_;
};

}  // namespace

Counterparts add_function_changes(analysis::ProgramDiff& diff, BinarySummary before, BinarySummary after) {
  FunctionComparison comparison(before, after, diff);
  Counterparts counterparts = comparison.compare(diff.totals);
  // A browser has half a million changes, which need the memory that these lists hold.
  for (BinarySummary* build : {&before, &after}) {
    for (FunctionSummary& function : build->functions)
      function = {function.address, function.name, function.inferred_name, function.instruction_count};
  }
  diff.functions = comparison.describe_changes();
  return counterparts;
}

}  // namespace rea::native
