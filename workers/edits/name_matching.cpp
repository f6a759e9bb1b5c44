#include "workers/edits/name_matching.h"

#include <algorithm>

namespace rea::edits {

void NameMatching::vote(const Tokens& before, const Tokens& after, int weight) {
  for (std::size_t at = 0; at < std::min(before.size(), after.size()); ++at) {
    if (old_names_.contains(before[at].text) && new_names_.contains(after[at].text))
      votes_[{before[at].text, after[at].text}] += weight;
  }
}

void NameMatching::count_votes() {
  std::vector<std::pair<std::pair<std::string_view, std::string_view>, int>> pairs(votes_.begin(),
                                                                                   votes_.end());
  std::ranges::stable_sort(pairs, std::greater(), [](const auto& pair) { return pair.second; });
  Words taken;
  for (const auto& [names, votes] : pairs) {
    if (!became_.contains(names.first) && taken.emplace(names.second).second)
      became_.emplace(names.first, names.second);
  }
  // One that is used only where the code changed keeps its name, unless that now means something else.
  for (const std::string& name : old_names_) {
    if (became_.contains(name)) continue;
    std::string unused = name;
    while (!taken.insert(unused).second) unused.insert(0, "old_");
    became_.emplace(name, std::move(unused));
  }
}

std::string NameMatching::renamed(std::string_view line) const {
  std::string text;
  const char* copied = line.data();
  std::string_view previous;
  for (const Token& token : tokens_of(line)) {
    const auto name = previous == "." || previous == "->" ? became_.end() : became_.find(token.text);
    previous = token.text;
    if (name == became_.end()) continue;
    text.append(copied, token.text.data()).append(name->second);
    copied = token.text.data() + token.text.size();
  }
  return text.append(copied, line.data() + line.size());
}

}  // namespace rea::edits
