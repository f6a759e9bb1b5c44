#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace rea::native {

// A mnemonic, and its place among the alternatives in the first braces of its pattern.
struct Spelling {
  std::string mnemonic;
  unsigned variant = 0;
};

// Patterns are separated by spaces, and their braces are expanded as a shell would.
std::vector<Spelling> spellings_of(std::string_view patterns);

// Which function lifts each mnemonic.
template <class Lifter>
class Rules {
 public:
  using Handler = void (*)(Lifter&);

  struct Rule {
    Handler lift = nullptr;
    unsigned variant = 0;
  };

  // Adds `Function(lifter, Arguments...)`.
  template <auto Function, auto... Arguments>
  void add(std::string_view patterns) {
    add_handler(patterns, [](Lifter& lifter) { Function(lifter, Arguments...); });
  }

  [[nodiscard]] Rule find(const std::string& mnemonic) const {
    const auto found = rules_.find(mnemonic);
    return found == rules_.end() ? Rule() : found->second;
  }

 private:
  [[gnu::noinline]] void add_handler(std::string_view patterns, Handler lift) {
    for (const Spelling& each : spellings_of(patterns)) rules_[each.mnemonic] = {lift, each.variant};
  }

  boost::unordered_flat_map<std::string, Rule> rules_;
};

// A program repeats its instructions, and printing and parsing one costs more than lifting it.
inline constexpr std::size_t most_statements_remembered = 1 << 14;

}  // namespace rea::native
