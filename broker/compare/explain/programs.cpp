#include "broker/compare/explain/programs.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "broker/compare/explain/function_matching.h"

namespace rea::explain {
namespace {

using analysis::Address;
using analysis::BinarySummary;
using analysis::FunctionSummary;
using Index = std::uint32_t;

bool is_identifier(std::string_view text) {
  const bool is_one_word =
      std::all_of(text.begin(), text.end(), [](unsigned char c) { return std::isalnum(c) || c == '_'; });
  return is_one_word && text.find('_') != text.npos &&
         std::any_of(text.begin(), text.end(), [](char c) { return c >= 'a' && c <= 'z'; });
}

// One build, and what to call its functions.
class Build {
 public:
  explicit Build(const BinarySummary& summary) : graph(summary.functions) {}

  [[nodiscard]] std::string name(Index index) const {
    const FunctionSummary& function = graph.functions[index];
    return function.name.empty() ? fmt::format("sub_{:x}", function.address) : function.name;
  }

  // An identifier that only one function uses is most often its own __func__.
  [[nodiscard]] std::string hint(Index index) const {
    if (!graph.functions[index].name.empty()) return {};
    std::string_view own;
    for (const std::string& text : graph.functions[index].strings) {
      if (text.size() < 6 || count_users(text) > 1) continue;
      if (own.empty() || (is_identifier(text) && !is_identifier(own))) own = text;
    }
    return own.empty() ? nearest_named_caller(index) : fmt::format("uses \"{}\"", own);
  }

  CallGraph graph;

 private:
  // Counted at the first question, since the old build is asked only about functions that were removed.
  [[nodiscard]] std::uint32_t count_users(std::string_view wanted) const {
    if (users_.empty()) {
      for (const FunctionSummary& function : graph.functions) {
        for (const std::string& text : function.strings) ++users_[text];
      }
    }
    return users_.at(wanted);
  }

  [[nodiscard]] std::string nearest_named_caller(Index index) const {
    constexpr std::size_t most_visits = 64;
    std::vector<Index> visited{index};
    for (std::size_t next = 0; next < visited.size(); ++next) {
      for (const Index caller : graph.callers[visited[next]]) {
        const std::string& caller_name = graph.functions[caller].name;
        if (!caller_name.empty()) return (next == 0 ? "called by " : "reached from ") + caller_name;
        if (visited.size() == most_visits) break;
        if (std::find(visited.begin(), visited.end(), caller) == visited.end()) visited.push_back(caller);
      }
    }
    return {};
  }

  mutable std::unordered_map<std::string_view, std::uint32_t> users_;
};

int weight_of(const FunctionChange& change, const std::set<std::string_view>& new_imports,
              const std::unordered_set<std::string_view>& new_strings) {
  const auto few = [](std::size_t count) { return static_cast<int>(std::min<std::size_t>(count, 3)); };
  int weight = 0;
  for (const std::string& call : change.calls.gained) {
    if (new_imports.contains(call)) weight += is_powerful_import(call) ? 100 : 12;
  }
  const auto& strings = change.strings.gained;
  weight += 4 * few(std::count_if(strings.begin(), strings.end(),
                                  [&](auto& text) { return new_strings.contains(text); }));
  const std::uint32_t growth = std::max(change.old_instructions, change.new_instructions) -
                               std::min(change.old_instructions, change.new_instructions);
  if (!change.old_address || !change.new_address) return weight + (change.new_address ? 6 : 1);
  return weight + 3 * few(change.calls.gained.size()) + few(change.calls.lost.size()) + few(strings.size()) +
         static_cast<int>(std::bit_width(growth));
}

// Where a table ends is a guess, so its readers are named rather than counted as changed.
std::string table_caveat(const std::vector<std::string>& readers) {
  constexpr std::size_t most_named = 5;
  std::string caveat = "A read-only table seems to differ under the unchanged code of ";
  for (std::size_t at = 0; at < std::min(readers.size(), most_named); ++at)
    caveat.append(at == 0 ? "" : ", ").append(readers[at]);
  if (readers.size() > most_named) caveat += fmt::format(" and {} more", readers.size() - most_named);
  return caveat + ".";
}

class FunctionComparison {
 public:
  FunctionComparison(const BinarySummary& before, const BinarySummary& after)
      : old_(before), new_(after), matching_(match_functions(old_.graph, new_.graph)) {
    for (Index index = 0; index < matching_.new_of.size(); ++index) {
      if (!has_equal_code(index)) continue;
      const auto& old_data = old_.graph.functions[index].data;
      const auto& new_data = new_.graph.functions[matching_.new_of[index]].data;
      for (std::size_t at = 0; at < old_data.size(); ++at) ++data_moves_[old_data[at]][new_data[at]];
    }
  }

  void add_to(ProgramDiff& diff) const {
    std::vector<std::string> table_readers;
    for (Index index = 0; index < matching_.new_of.size(); ++index) {
      if (has_equal_code(index) && has_same_targets(index)) {
        ++diff.unchanged_functions;
        if (!has_same_tables(index)) table_readers.push_back(new_.name(matching_.new_of[index]));
      } else {
        diff.functions.push_back(describe(index, matching_.new_of[index]));
      }
    }
    for (Index index = 0; index < matching_.old_of.size(); ++index) {
      if (matching_.old_of[index] == no_function) diff.functions.push_back(describe(no_function, index));
    }
    if (!table_readers.empty()) diff.limitations.push_back(table_caveat(table_readers));
  }

 private:
  [[nodiscard]] bool has_equal_code(Index old_index) const {
    if (matching_.new_of[old_index] == no_function) return false;
    const FunctionSummary& a = old_.graph.functions[old_index];
    const FunctionSummary& b = new_.graph.functions[matching_.new_of[old_index]];
    return a.hash == b.hash && a.callees.size() == b.callees.size() && a.data.size() == b.data.size();
  }

  [[nodiscard]] bool has_same_tables(Index old_index) const {
    return old_.graph.functions[old_index].table_hash ==
           new_.graph.functions[matching_.new_of[old_index]].table_hash;
  }

  // The hash does not say which function or variable is meant: a call may have been redirected.
  [[nodiscard]] bool has_same_targets(Index old_index) const {
    const Index new_index = matching_.new_of[old_index];
    for (std::size_t at = 0; at < old_.graph.callees[old_index].size(); ++at) {
      if (!is_same_callee(old_.graph.callees[old_index][at], new_.graph.callees[new_index][at])) return false;
    }
    const auto& old_data = old_.graph.functions[old_index].data;
    for (std::size_t at = 0; at < old_data.size(); ++at) {
      const auto& moves = data_moves_.at(old_data[at]);
      const std::uint32_t agreeing = moves.at(new_.graph.functions[new_index].data[at]);
      if (std::any_of(moves.begin(), moves.end(), [&](auto& move) { return move.second > agreeing; }))
        return false;
    }
    return true;
  }

  // Copies of one function are interchangeable if they also call the same functions.
  [[nodiscard]] bool is_same_callee(Index old_index, Index new_index, int depth = 2) const {
    if (old_index == no_function || new_index == no_function) return old_index == new_index;
    if (matching_.new_of[old_index] == new_index) return true;
    const auto& old_callees = old_.graph.callees[old_index];
    const auto& new_callees = new_.graph.callees[new_index];
    return depth > 0 && old_.graph.functions[old_index].hash == new_.graph.functions[new_index].hash &&
           std::equal(old_callees.begin(), old_callees.end(), new_callees.begin(), new_callees.end(),
                      [&](Index a, Index b) { return is_same_callee(a, b, depth - 1); });
  }

  // Old callees go by the names of their counterparts, so that one that moved is neither gained nor lost.
  [[nodiscard]] std::vector<std::string> calls_of(const Build& build, Index index) const {
    if (index == no_function) return {};
    std::vector<std::string> calls = build.graph.functions[index].imports;
    for (const Index callee : build.graph.callees[index]) {
      if (callee == no_function) continue;
      const Index counterpart = &build == &old_ ? matching_.new_of[callee] : callee;
      calls.push_back(counterpart == no_function ? old_.name(callee) + " (removed)" : new_.name(counterpart));
    }
    return calls;
  }

  [[nodiscard]] FunctionChange describe(Index old_index, Index new_index) const {
    static const FunctionSummary absent;
    const bool is_removed = new_index == no_function;
    const FunctionSummary& a = old_index == no_function ? absent : old_.graph.functions[old_index];
    const FunctionSummary& b = is_removed ? absent : new_.graph.functions[new_index];
    return {.name = is_removed ? old_.name(old_index) : new_.name(new_index),
            .hint = is_removed ? old_.hint(old_index) : new_.hint(new_index),
            .old_address = &a == &absent ? std::nullopt : std::optional(a.address),
            .new_address = is_removed ? std::nullopt : std::optional(b.address),
            .old_instructions = a.instruction_count,
            .new_instructions = b.instruction_count,
            .calls = Turnover::between(calls_of(old_, old_index), calls_of(new_, new_index)),
            .strings = Turnover::between(a.strings, b.strings)};
  }

  Build old_;
  Build new_;
  FunctionMatching matching_;
  // Where the unchanged functions say that each variable went, and how many say so.
  std::unordered_map<Address, std::map<Address, std::uint32_t>> data_moves_;
};

template <class Symbol>
std::vector<std::string> names_of(const std::vector<Symbol>& symbols) {
  std::vector<std::string> names;
  for (const Symbol& symbol : symbols)
    names.push_back(symbol.demangled.empty() ? symbol.name : symbol.demangled);
  return names;
}

std::vector<std::string> loader_settings_of(const BinarySummary& program) {
  std::vector<std::string> settings;
  if (!program.architecture.empty()) settings.push_back("architecture " + program.architecture);
  if (!program.interpreter.empty()) settings.push_back("interpreter " + program.interpreter);
  if (!program.install_name.empty()) settings.push_back("name " + program.install_name);
  for (const std::string& path : program.search_paths) settings.push_back("search path " + path);
  return settings;
}

std::vector<std::string> differing_sections(const BinarySummary& before, const BinarySummary& after) {
  std::map<std::string, std::pair<Digest, Digest>> digests;
  for (const auto& section : before.sections) digests[section.name].first = section.digest;
  for (const auto& section : after.sections) digests[section.name].second = section.digest;
  std::vector<std::string> names;
  for (const auto& [name, sides] : digests) {
    if (sides.first != sides.second) names.push_back(name);
  }
  return names;
}

// Tables and constants can pass for text.
void put_messages_first(std::vector<std::string>& strings) {
  std::stable_partition(strings.begin(), strings.end(), [](const std::string& text) {
    const auto letters = std::count_if(text.begin(), text.end(), [](char c) { return c >= 'a' && c <= 'z'; });
    return 2 * letters > std::ssize(text) && text.find(' ') != text.npos;
  });
}

void rank_functions(ProgramDiff& diff) {
  const std::set<std::string_view> new_imports(diff.imports.gained.begin(), diff.imports.gained.end());
  const std::unordered_set<std::string_view> new_strings(diff.strings.gained.begin(),
                                                         diff.strings.gained.end());
  std::multimap<int, FunctionChange, std::greater<>> ranked;
  for (FunctionChange& change : diff.functions) {
    const int weight = weight_of(change, new_imports, new_strings);
    ranked.emplace(weight, std::move(change));
  }
  diff.functions.clear();
  for (auto& [weight, change] : ranked) diff.functions.push_back(std::move(change));
}

}  // namespace

Turnover Turnover::between(const std::vector<std::string>& before, const std::vector<std::string>& after) {
  const auto only_in = [](const std::vector<std::string>& these, const std::vector<std::string>& others) {
    std::unordered_set<std::string_view> seen(others.begin(), others.end());
    std::vector<std::string> result;
    for (const std::string& text : these) {
      if (seen.insert(text).second) result.push_back(text);
    }
    return result;
  };
  return {only_in(after, before), only_in(before, after)};
}

std::string_view FunctionChange::change() const {
  if (!old_address) return "added";
  return new_address ? "changed" : "removed";
}

std::string_view FunctionChange::likely_name() const {
  constexpr std::string_view opening = "uses \"";
  if (!hint.starts_with(opening)) return name;
  return std::string_view(hint).substr(opening.size(), hint.size() - opening.size() - 1);
}

bool FunctionChange::has_same_outline() const {
  return old_address && new_address && old_instructions == new_instructions && calls.empty() &&
         strings.empty();
}

bool FunctionChange::answers_to(std::string_view wanted) const {
  if (wanted == name || wanted == likely_name()) return true;
  const std::optional<Address> address =
      wanted.starts_with("0x") ? analysis::parse_address(wanted) : std::nullopt;
  return address && (address == new_address || address == old_address);
}

ProgramDiff compare_programs(const BinarySummary& before, const BinarySummary& after) {
  ProgramDiff diff{
      .architecture = after.variant,
      .libraries = Turnover::between(before.linkage.libraries, after.linkage.libraries),
      .loader_settings = Turnover::between(loader_settings_of(before), loader_settings_of(after)),
      .hardening = Turnover::between(before.hardening, after.hardening),
      .imports = Turnover::between(names_of(before.linkage.imports), names_of(after.linkage.imports)),
      .exports = Turnover::between(names_of(before.linkage.exports), names_of(after.linkage.exports)),
      .strings = {.gained = after.own_strings, .lost = before.own_strings},
      .sections = differing_sections(before, after),
      .limitations = after.limitations};
  for (std::string& limitation : Turnover::between(after.limitations, before.limitations).gained) {
    diff.limitations.push_back(std::move(limitation));
  }
  FunctionComparison(before, after).add_to(diff);
  rank_functions(diff);
  put_messages_first(diff.strings.gained);
  put_messages_first(diff.strings.lost);
  return diff;
}

bool is_powerful_import(std::string_view name) {
  static const std::set<std::string_view> powerful{
      // Starting programs
      "system", "popen", "execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe", "fexecve",
      "posix_spawn", "posix_spawnp", "CreateProcessA", "CreateProcessW", "ShellExecuteA", "ShellExecuteW",
      "WinExec",
      // Loading or injecting code
      "dlopen", "ptrace", "memfd_create", "process_vm_writev", "task_for_pid", "CreateRemoteThread",
      "WriteProcessMemory",
      // The network
      "socket", "connect", "listen", "getaddrinfo", "gethostbyname", "curl_easy_perform", "WSAStartup",
      "InternetOpenA", "InternetOpenW", "WinHttpOpen", "URLDownloadToFileA", "URLDownloadToFileW",
      // Identity
      "setuid", "seteuid", "setresuid", "setgid", "capset", "AdjustTokenPrivileges"};
  return powerful.contains(name) || (name.starts_with('_') && powerful.contains(name.substr(1)));
}

}  // namespace rea::explain
