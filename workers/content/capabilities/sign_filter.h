#pragma once

#include <array>
#include <string>
#include <string_view>
#include <unordered_map>

#include "workers/scripts/excerpt.h"
#include "workers/scripts/word_sieve.h"

namespace rea::content {

// Says of each token whether the statement that it is in may show a capability. It errs towards yes: strings
// that follow each other are judged as one, whatever the script does with them.
class SignFilter {
 public:
  explicit SignFilter(scripts::Grammar grammar) : grammar_(grammar) {}

  scripts::Relevance operator()(const scripts::Token& token);

 private:
  scripts::Relevance of_word(const scripts::Token& token);
  scripts::Relevance of_text(const scripts::Token& token);
  [[nodiscard]] scripts::Relevance of_sequel(const scripts::Token& token) const;
  bool extend_run(std::string_view text, bool may_be_a_name = true);
  [[nodiscard]] bool is_telling(std::string_view text, bool may_be_a_name) const;

  scripts::Grammar grammar_;
  std::array<scripts::Token, 3> last_;  // the latest first
  std::string run_;                     // the end of the strings since the last token of another kind
  std::string path_;                    // the same with slashes between them
  std::unordered_map<std::string_view, std::string_view> constants_;
  scripts::WordSieve sieve_;  // for constants_
};

}  // namespace rea::content
