#include "workers/native/diff/code_changes.h"

#include <algorithm>
#include <future>
#include <set>

#include "ipc/edit_kind.h"
#include "workers/native/decompile/program_view.h"
#include "workers/native/diff/data_changes.h"
#include "workers/native/languages/known_data.h"

namespace rea::native {
namespace {

using analysis::FunctionChange;
using Forms = std::optional<FunctionForms>;

constexpr std::size_t most_unknown_functions = 32;  // whose tables are looked into
// Code can name every place in a large table, and each is read on to the table's end.
constexpr std::uint64_t table_bytes_per_instruction = 8;
constexpr std::uint16_t weight_of_new_function = 15;

edits::Words traits_of(const edits::Code& code) {
  edits::Words traits;
  for (const edits::CodeLine& line : code.lines) traits.insert(line.traits.begin(), line.traits.end());
  return traits;
}

// A buffer of another size is a change of source. A few bytes more or less are the compiler's padding.
bool have_like_buffers(const FunctionForms& before, const FunctionForms& after) {
  constexpr std::int64_t padding = 24;
  const auto size_at = [](const FunctionForms& forms, std::size_t index) {
    return index < forms.buffers.size() ? forms.buffers[index] : padding;
  };
  for (std::size_t index = 0; index < std::max(before.buffers.size(), after.buffers.size()); ++index) {
    if (std::abs(size_at(before, index) - size_at(after, index)) > padding) return false;
  }
  return true;
}

class CodeChanges {
 public:
  CodeChanges(analysis::ProgramDiff& diff, const Program& before, const Program& after,
              const Counterparts& counterparts, const analysis::ComparisonQuery& query)
      : diff_(diff),
        counterparts_(counterparts),
        query_(query),
        old_(before,
             [this](Address address, std::string name) {
               const Address start = old_.program().function_holding(address)->start;
               const auto found = counterparts_.functions.find(start);
               if (found != counterparts_.functions.end())
                 return ProgramView(new_.program(), false).at(found->second + (address - start)).name;
               return name.starts_with("sub_") ? "old_" + name : name;
             }),
        new_(after, [](Address, std::string name) { return name; }) {}

  void run(std::atomic<std::uint64_t>& work_done) {
    choose_functions();
    // Most of what differs in a security update is line numbers, and most of the cost is in the callees.
    decompile(Effort::glance, work_done, [](const Pair& pair) {
      const FunctionChange& change = *pair.change;
      return change.cause == Cause::code && change.old_instructions == change.new_instructions &&
             change.calls.empty() && change.strings.empty();
    });
    decompile(Effort::full, work_done, [](const Pair& pair) {
      return !pair.has_same_graph() || pair.before->line_numbers == pair.after->line_numbers;
    });

    is_recompiled_ = is_recompiled();
    for (const Pair& pair : pairs_) count_shifts(pair);
    for (Pair& pair : pairs_) {
      compare(pair);
      pair = {};
      ++work_done;
    }
  }

 private:
  using Cause = FunctionChange::Cause;
  using Effort = NamedBuild::Effort;

  struct Pair {
    FunctionChange* change = nullptr;
    Forms before;
    Forms after;

    [[nodiscard]] bool has_same_graph() const {
      return before && after && before->graph == after->graph && before->data.size() == after->data.size() &&
             have_like_buffers(*before, *after);
    }
  };

  [[nodiscard]] bool is_wanted(const FunctionChange& change) const {
    return !query_.wanted_function.empty() && change.answers_to(query_.wanted_function);
  }

  // Each build on a thread of its own.
  void decompile(Effort effort, std::atomic<std::uint64_t>& work_done, bool (*needs_it)(const Pair&)) {
    std::vector<Pair*> chosen;
    for (Pair& pair : pairs_) {
      if (needs_it(pair)) chosen.push_back(&pair);
    }
    const auto run = [&](NamedBuild& build, auto address_of, auto forms_of) {
      for (Pair* pair : chosen) {
        if (const std::optional<Address> address = pair->change->*address_of)
          pair->*forms_of = build.forms_of(*address, effort);
        ++work_done;
      }
    };
    auto old_build =
        std::async(std::launch::async, run, std::ref(old_), &FunctionChange::old_address, &Pair::before);
    run(new_, &FunctionChange::new_address, &Pair::after);
    old_build.get();
  }

  void choose_functions() {
    std::uint64_t instructions = 0;
    std::size_t unknown = 0;
    for (FunctionChange& change : diff_.functions) {
      const bool can_be_shown =
          change.new_address && (change.cause != Cause::unknown || ++unknown <= most_unknown_functions);
      if (is_wanted(change) || (can_be_shown && instructions < query_.most_instructions))
        pairs_.push_back({&change});
      if (can_be_shown) instructions += std::max(change.old_instructions, change.new_instructions);
    }
  }

  // Distributions strip the compiler's name, and options are never named, so the code itself must tell.
  [[nodiscard]] bool is_recompiled() const {
    std::uint64_t other_graphs = 0;
    std::uint64_t other_sizes = 0;    // by a quarter, as after another level of optimisation
    std::uint64_t other_layouts = 0;  // an edit of the source leaves few of these
    for (const Pair& pair : pairs_) {
      if (!pair.before || !pair.after || pair.change->cause != Cause::code) continue;
      // A new field or constant changes many functions too, but not their length.
      other_graphs +=
          !pair.has_same_graph() && pair.change->old_instructions != pair.change->new_instructions ? 1 : 0;
      const auto [less, more] = std::minmax(pair.change->old_instructions, pair.change->new_instructions);
      other_sizes += !pair.has_same_graph() && 4 * less < 3 * more ? 1 : 0;
      other_layouts += pair.has_same_graph() && pair.before->line_numbers == pair.after->line_numbers ? 1 : 0;
    }
    const std::uint64_t matched = counterparts_.functions.size();
    const std::uint64_t sampled =
        matched - std::min<std::uint64_t>(matched, diff_.functions.size() - pairs_.size());
    if (!diff_.compilers.empty() && other_graphs >= 2 && 6 * (other_graphs + other_layouts) >= sampled)
      return true;
    return other_graphs >= 10 &&
           (2 * other_sizes >= sampled || (other_layouts >= 5 && 20 * other_layouts >= sampled));
  }

  void count_shifts(const Pair& pair) {
    for (std::size_t index = 0; pair.has_same_graph() && index < pair.after->line_numbers.size(); ++index)
      ++shifts_[pair.after->line_numbers[index] - pair.before->line_numbers[index]];
  }

  // A new line moves all that follow it by as much, which a changed constant does not.
  [[nodiscard]] bool are_line_numbers(const FunctionForms& before, const FunctionForms& after) const {
    return !after.has_doubtful_lines ||
           std::ranges::equal(before.line_numbers, after.line_numbers, [&](std::int64_t a, std::int64_t b) {
             return a == b || shifts_.at(b - a) > 1;
           });
  }

  void compare(Pair& pair) {
    FunctionChange& change = *pair.change;
    const bool is_whole = is_wanted(change);
    const bool is_decompiled = pair.before.has_value() == change.old_address.has_value() &&
                               pair.after.has_value() == change.new_address.has_value();
    if (pair.has_same_graph()) {
      compare_rebuilt(change, *pair.before, *pair.after);
    } else if (is_decompiled && change.cause == Cause::code) {
      if (pair.before && pair.after && have_like_buffers(*pair.before, *pair.after)) {
        for (edits::Code* code : {&pair.before->code, &pair.after->code})
          std::erase_if(code->lines,
                        [](const edits::CodeLine& line) { return line.meaning.starts_with("buffer "); });
      }
      const edits::Code none;
      compare_edited(change, pair.before ? pair.before->code : none, pair.after ? pair.after->code : none);
      if (pair.before && pair.after && change.cause == Cause::code && !is_recompiled_ &&
          have_like_tables(old_.program(), pair.before->data, new_.program(), pair.after->data))
        compare_tables(change, *pair.before, *pair.after);
    }
    // Pseudocode leaves out registers, and what only an exception reaches.
    const bool is_untold =
        change.hunks.empty() && (is_whole || (change.cause == Cause::code && change.old_address));
    if (!is_untold && !(is_whole && query_.wants_assembly)) return;
    const auto assembly = [](const NamedBuild& build, std::optional<Address> address) {
      return address ? build.assembly_of(*address) : edits::Code();
    };
    change.hunks = edits::compare_code(assembly(old_, change.old_address), assembly(new_, change.new_address),
                                       {.is_whole = is_whole})
                       .hunks;
    for (content::Hunk& hunk : change.hunks) hunk.appraisal = {};
  }

  void compare_edited(FunctionChange& change, const edits::Code& before, const edits::Code& after) const {
    edits::Words telling;
    const bool goes_by_traits = is_recompiled_ && change.old_address && change.new_address;
    std::size_t gained = 0;
    if (goes_by_traits) {
      const edits::Words old_traits = traits_of(before);
      std::ranges::set_symmetric_difference(old_traits, traits_of(after),
                                            std::inserter(telling, telling.end()));
      gained =
          std::ranges::count_if(telling, [&](const std::string& each) { return !old_traits.contains(each); });
      if (telling.empty()) change.cause = Cause::compiler;
    }
    edits::CodeDiff code = edits::compare_code(
        before, after, {.is_whole = is_wanted(change), .telling = goes_by_traits ? &telling : nullptr});
    change.hunks = std::move(code.hunks);
    // Another compiler trades one test for another all over a function. A fix adds, or it changes little.
    if (const std::size_t lost = telling.size() - gained; lost > 1)
      code.appraisal.weight =
          static_cast<std::uint16_t>(code.appraisal.weight * (gained + 1) / (gained + 2 * lost));
    if (!change.old_address || !change.new_address) code.appraisal = {.weight = weight_of_new_function};
    change.appraisal = {code.appraisal.kind,
                        static_cast<std::uint16_t>(change.appraisal.weight + code.appraisal.weight)};
  }

  struct TableChanges {
    bool of_values = false;
    bool of_positions = false;
    bool is_complete = true;
  };

  // Each change is shown under the first function that uses it.
  TableChanges compare_tables(FunctionChange& change, const FunctionForms& before,
                              const FunctionForms& after) {
    TableChanges changes;
    if (!counterparts_.with_other_data.contains(change.new_address.value())) return changes;
    for (std::size_t index = 0; index < after.data.size(); ++index) {
      const UsedData& old_data = before.data[index];
      const UsedData& new_data = after.data[index];
      if (linker_made(new_.program(), new_data.address)) continue;
      // Its bytes are offsets, which say nothing to a reader.
      if (const GoType* type = go_type_at(new_.program(), new_data.address)) {
        const GoType* old_type = go_type_at(old_.program(), old_data.address);
        changes.of_values |= old_type == nullptr || old_type->own != type->own;
        continue;
      }
      if (table_bytes_read_ > table_bytes_per_instruction * query_.most_instructions && !is_wanted(change) &&
          !data_changes_.contains({old_data.address, new_data.address})) {
        changes.is_complete = false;
        continue;
      }
      const auto [known, is_first_user] = data_changes_.try_emplace({old_data.address, new_data.address});
      if (is_first_user) known->second = compare_data(old_, old_data, new_, new_data, table_bytes_read_);
      const std::vector<content::Hunk>& hunks = known->second;
      if (hunks.empty()) continue;
      const bool is_position = is_source_position(new_.program(), new_data);
      (is_position ? changes.of_positions : changes.of_values) = true;
      if (is_position || (!is_first_user && !is_wanted(change))) continue;
      change.hunks.insert(change.hunks.end(), hunks.begin(), hunks.end());
      if (hunks[0].appraisal.weight > change.appraisal.weight) change.appraisal = hunks[0].appraisal;
    }
    return changes;
  }

  // The graph leaves open which data is meant, and what is in it.
  void compare_rebuilt(FunctionChange& change, const FunctionForms& before, const FunctionForms& after) {
    const auto is_same_variable = [&](const UsedData& a, const UsedData& b) {
      return counterparts_.variables.counterpart_of(a.address).value_or(b.address) == b.address;
    };
    if (change.cause == Cause::other_variable ||
        !std::ranges::equal(before.data, after.data, is_same_variable)) {
      change.cause = Cause::other_variable;
      return;
    }
    const TableChanges tables = compare_tables(change, before, after);
    const bool has_other_lines =
        tables.of_positions || before.line_numbers != after.line_numbers || !change.strings.empty();
    if (tables.of_values) {
      change.cause = Cause::data;
    } else if (!tables.is_complete) {
      return;
    } else if (change.cause == Cause::data) {
      // The digest takes in what a table points to, and may take in its neighbours.
      change.cause = has_other_lines ? Cause::line_numbers : Cause::unknown;
    } else if (change.cause == Cause::code && before.unreached == after.unreached && change.calls.empty() &&
               are_line_numbers(before, after)) {
      change.cause = has_other_lines ? Cause::line_numbers : Cause::layout;
    }
  }

  analysis::ProgramDiff& diff_;
  const Counterparts& counterparts_;
  const analysis::ComparisonQuery& query_;
  NamedBuild old_;
  NamedBuild new_;
  std::vector<Pair> pairs_;
  bool is_recompiled_ = false;
  std::uint64_t table_bytes_read_ = 0;
  std::map<std::int64_t, std::size_t> shifts_;  // how many line numbers have moved by each distance
  std::map<std::pair<Address, Address>, std::vector<content::Hunk>> data_changes_;
};

}  // namespace

void add_code_changes(analysis::ProgramDiff& diff, const Program& before, const Program& after,
                      const Counterparts& counterparts, const analysis::ComparisonQuery& query,
                      std::atomic<std::uint64_t>& work_done) {
  if (!diff.functions.empty()) CodeChanges(diff, before, after, counterparts, query).run(work_done);
}

}  // namespace rea::native
