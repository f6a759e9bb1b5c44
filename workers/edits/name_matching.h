#pragma once

#include <map>
#include <string>
#include <string_view>

#include "workers/edits/code_diff.h"
#include "workers/edits/tokens.h"

namespace rea::edits {

// Which made-up name of the old code is which of the new. Lines that are alike vote for the names that they
// have in the same places. No two get the same, so a statement that uses another variable still differs.
class NameMatching {
 public:
  // Both must outlive it, and so must the tokens.
  NameMatching(const Words& old_names, const Words& new_names)
      : old_names_(old_names), new_names_(new_names) {}

  void vote(const Tokens& before, const Tokens& after, int weight);
  // Once, after the last vote.
  void count_votes();

  [[nodiscard]] std::string_view new_name(std::string_view old_name) const { return became_.at(old_name); }
  // A line of the old code under the new names.
  [[nodiscard]] std::string renamed(std::string_view line) const;

 private:
  const Words& old_names_;
  const Words& new_names_;
  std::map<std::pair<std::string_view, std::string_view>, int> votes_;
  std::map<std::string_view, std::string> became_;
};

}  // namespace rea::edits
