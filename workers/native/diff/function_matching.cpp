#include "workers/native/diff/function_matching.h"

#include <algorithm>
#include <array>
#include <boost/container/flat_set.hpp>
#include <boost/container/static_vector.hpp>
#include <map>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace rea::native {
namespace {

using Index = std::uint32_t;
using Indexes = std::vector<Index>;

// Candidates are drawn from this many functions around a neighbour, so the work stays linear.
constexpr std::size_t most_candidates = 24;
constexpr int most_rounds = 8;

using Candidates = boost::container::flat_set<Index, std::less<>,
                                              boost::container::static_vector<Index, 3 * most_candidates>>;

std::string_view hash_of(const FunctionSummary& function) {
  return {reinterpret_cast<const char*>(function.hash.bytes.data()), function.hash.bytes.size()};
}

// One function's strings, imports, callees or callers, marked so that each candidate's are only looked up.
class MarkedSet {
 public:
  void clear() {
    ++mark_;
    size_ = 0;
  }
  void add(Index member) {
    if (member >= marks_.size()) marks_.resize(member + member / 2 + 1);
    size_ += std::exchange(marks_[member], mark_) != mark_ ? 1 : 0;
  }
  [[nodiscard]] bool contains(Index member) const {
    return member < marks_.size() && marks_[member] == mark_;
  }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::vector<std::uint32_t> marks_;
  std::uint32_t mark_ = 1;
  std::size_t size_ = 0;
};

// The unmatched function of one build that has some key.
struct Owner {
  Index index = no_function;
  std::uint32_t count = 0;
};

class Matcher {
 public:
  Matcher(const CallGraph& before, const CallGraph& after)
      : old_(before),
        new_(after),
        new_of_(before.functions.size(), no_function),
        old_of_(after.functions.size(), no_function) {}

  FunctionMatching run() && {
    match_unique<TextId>([](const CallGraph& graph, Index index) { return std::array{graph.names[index]}; });
    match_unique<std::string_view>(
        [](const CallGraph& graph, Index index) { return std::array{hash_of(graph.functions[index])}; });
    follow_certain_links();
    match_unique<TextId>([](const CallGraph& graph, Index index) { return std::span(graph.strings[index]); },
                         0.4);
    for (const double threshold : {0.7, 0.45}) {
      follow_certain_links();
      for (int round = 0; round < most_rounds && match_alike(threshold); ++round) follow_certain_links();
      match_twins_in_order();
    }
    return {std::move(new_of_), std::move(old_of_)};
  }

 private:
  bool pair(Index old_index, Index new_index) {
    if (old_index == no_function || new_index == no_function) return false;
    if (new_of_[old_index] != no_function || old_of_[new_index] != no_function) return false;
    new_of_[old_index] = new_index;
    old_of_[new_index] = old_index;
    fresh_.push_back(old_index);
    return true;
  }

  [[nodiscard]] bool are_twins(Index old_index, Index new_index) const {
    return old_index < new_of_.size() && new_index < old_of_.size() &&
           old_.functions[old_index].hash == new_.functions[new_index].hash;
  }

  // Pairs the unmatched functions that alone have some key on each side. The empty text is no key.
  template <class Key, class KeysOf>
  void match_unique(KeysOf keys_of, double least_likeness = 0) {
    boost::unordered_flat_map<Key, std::pair<Owner, Owner>, std::hash<Key>> owners;
    for (Index index = 0; index < new_of_.size(); ++index) {
      if (new_of_[index] != no_function) continue;
      for (const Key key : keys_of(old_, index)) {
        Owner& owner = owners[key].first;
        owner = {index, owner.count + 1};
      }
    }
    for (Index index = 0; index < old_of_.size(); ++index) {
      if (old_of_[index] != no_function) continue;
      for (const Key key : keys_of(new_, index)) {
        if (const auto known = owners.find(key); known != owners.end())
          known->second.second = {index, known->second.second.count + 1};
      }
    }
    std::map<std::pair<Index, Index>, int> votes;
    for (const auto& [key, sides] : owners) {
      if (key != Key() && sides.first.count == 1 && sides.second.count == 1)
        ++votes[{sides.first.index, sides.second.index}];
    }
    std::vector<std::tuple<int, Index, Index>> ranked;
    for (const auto& [indexes, count] : votes) ranked.emplace_back(-count, indexes.first, indexes.second);
    std::sort(ranked.begin(), ranked.end());
    for (const auto& [rank, old_index, new_index] : ranked) {
      if (least_likeness != 0) mark_traits(old_index);
      if (least_likeness == 0 || likeness(old_index, new_index) >= least_likeness) pair(old_index, new_index);
    }
  }

  // Equal code calls its counterparts in the same order, and a linker keeps neighbours together.
  void follow_certain_links() {
    for (std::size_t next = 0; next < fresh_.size(); ++next) {
      const Index old_index = fresh_[next];
      const Index new_index = new_of_[old_index];
      const Indexes& old_callees = old_.callees[old_index];
      const Indexes& new_callees = new_.callees[new_index];
      if (are_twins(old_index, new_index) && old_callees.size() == new_callees.size()) {
        for (std::size_t at = 0; at < old_callees.size(); ++at) pair(old_callees[at], new_callees[at]);
      }
      if (are_twins(old_index + 1, new_index + 1)) pair(old_index + 1, new_index + 1);
      if (are_twins(old_index - 1, new_index - 1)) pair(old_index - 1, new_index - 1);
    }
    fresh_.clear();
  }

  void match_twins_in_order() {
    std::unordered_map<std::string_view, Indexes> waiting;
    for (auto index = static_cast<Index>(old_of_.size()); index-- > 0;) {
      if (old_of_[index] == no_function) waiting[hash_of(new_.functions[index])].push_back(index);
    }
    for (Index index = 0; index < new_of_.size(); ++index) {
      const auto twins = waiting.find(hash_of(old_.functions[index]));
      if (twins != waiting.end() && !twins->second.empty() && pair(index, twins->second.back()))
        twins->second.pop_back();
    }
  }

  // Unmatched new functions that stand where `old_index` stood: among the callees of its callers,
  // the callers of its callees, or next to its neighbours.
  [[nodiscard]] Candidates candidates_for(Index old_index, Index first_free_after_neighbour) const {
    Candidates candidates;
    const auto draw = [&](const Indexes& neighbours, const std::vector<Indexes>& links) {
      for (const Index neighbour :
           std::span(neighbours).first(std::min(neighbours.size(), most_candidates))) {
        if (neighbour == no_function || new_of_[neighbour] == no_function) continue;
        const Indexes& linked = links[new_of_[neighbour]];
        if (linked.size() > 8 * most_candidates) continue;
        for (const Index index : linked) {
          if (index != no_function && old_of_[index] == no_function &&
              candidates.size() < 2 * most_candidates) {
            candidates.insert(index);
          }
        }
      }
    };
    draw(old_.callers[old_index], new_.callees);
    draw(old_.callees[old_index], new_.callers);
    const std::size_t end = std::min(old_of_.size(), first_free_after_neighbour + most_candidates);
    for (Index index = first_free_after_neighbour; index < end && old_of_[index] == no_function; ++index) {
      candidates.insert(index);
    }
    return candidates;
  }

  bool match_alike(double threshold) {
    std::vector<std::tuple<double, Index, Index>> ranked;
    Index place = 0;
    for (Index old_index = 0; old_index < new_of_.size(); ++old_index) {
      if (new_of_[old_index] != no_function) {
        place = new_of_[old_index] + 1;
        continue;
      }
      mark_traits(old_index);
      for (const Index new_index : candidates_for(old_index, place)) {
        const double score = likeness(old_index, new_index);
        if (score >= threshold) ranked.emplace_back(-score, old_index, new_index);
      }
    }
    std::sort(ranked.begin(), ranked.end());
    for (const auto& [rank, old_index, new_index] : ranked) pair(old_index, new_index);
    return !ranked.empty();
  }

  static std::span<const Index> first_few(const Indexes& indexes) {
    return std::span(indexes).first(std::min(indexes.size(), 8 * most_candidates));
  }

  // Functions count only if they are matched, and by their numbers in the new build.
  void mark_traits(Index old_index) {
    for (MarkedSet* set : {&strings_, &imports_, &callees_, &callers_}) set->clear();
    for (const TextId text : old_.strings[old_index]) strings_.add(text);
    for (const TextId name : old_.imports[old_index]) imports_.add(name);
    for (const auto& [set, links] : {std::pair(&callees_, &old_.callees), {&callers_, &old_.callers}}) {
      for (const Index index : first_few((*links)[old_index])) {
        if (index != no_function && new_of_[index] != no_function) set->add(new_of_[index]);
      }
    }
  }

  // About 1 for the same function, and near 0 for strangers. The old one's traits must be marked.
  [[nodiscard]] double likeness(Index old_index, Index new_index) const {
    const FunctionSummary& a = old_.functions[old_index];
    const FunctionSummary& b = new_.functions[new_index];
    if (a.hash == b.hash) return 1;
    if (!a.name.empty() && !b.name.empty() && old_.names[old_index] != new_.names[new_index]) return 0;
    auto all = static_cast<double>(strings_.size() + imports_.size() + callees_.size() + callers_.size());
    double shared = 0;
    for (const TextId text : new_.strings[new_index]) ++(strings_.contains(text) ? shared : all);
    for (const TextId name : new_.imports[new_index]) ++(imports_.contains(name) ? shared : all);
    for (const auto& [set, links] : {std::pair(&callees_, &new_.callees), {&callers_, &new_.callers}}) {
      for (const Index index : first_few((*links)[new_index])) {
        if (index != no_function && old_of_[index] != no_function) ++(set->contains(index) ? shared : all);
      }
    }
    const double size = (std::min(a.instruction_count, b.instruction_count) + 4.0) /
                        (std::max(a.instruction_count, b.instruction_count) + 4.0);
    const auto is_in_step = [&](int step) {
      const Index neighbour = old_index + step;
      return neighbour < new_of_.size() && new_of_[neighbour] != no_function &&
             new_of_[neighbour] == new_index + step;
    };
    return 0.6 * (shared + 0.25) / (all + 0.5) + 0.25 * size + 0.15 * (is_in_step(-1) + is_in_step(1));
  }

  const CallGraph& old_;
  const CallGraph& new_;
  Indexes new_of_;
  Indexes old_of_;
  Indexes fresh_;  // old functions whose links have yet to be followed
  MarkedSet strings_;
  MarkedSet imports_;
  MarkedSet callees_;
  MarkedSet callers_;
};

}  // namespace

CallGraph::CallGraph(std::span<const FunctionSummary> summaries, TextTable& texts)
    : functions(summaries),
      callees(summaries.size()),
      callers(summaries.size()),
      imports(summaries.size()),
      strings(summaries.size()) {
  for (Index index = 0; index < functions.size(); ++index) {
    names.push_back(texts.id_of(functions[index].name));
    callees[index].reserve(functions[index].callees.size());
    for (const std::string_view name : functions[index].imports) imports[index].push_back(texts.id_of(name));
    for (const std::string_view text : functions[index].strings) strings[index].push_back(texts.id_of(text));
    for (const Address address : functions[index].callees) {
      const Index callee = callees[index].emplace_back(number_of(address));
      if (callee != no_function) callers[callee].push_back(index);
    }
  }
}

Index CallGraph::number_of(Address address) const {
  const auto found = std::ranges::lower_bound(functions, address, {}, &FunctionSummary::address);
  return found != functions.end() && found->address == address ? static_cast<Index>(found - functions.begin())
                                                               : no_function;
}

FunctionMatching match_functions(const CallGraph& before, const CallGraph& after) {
  return Matcher(before, after).run();
}

}  // namespace rea::native
