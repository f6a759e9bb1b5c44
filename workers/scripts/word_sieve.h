#pragma once

#include <bitset>
#include <cstddef>
#include <string_view>

namespace rea::scripts {

// Stands before a hash table that is asked about every word of a script and holds few of them. It rules most
// words out without reading them whole. Words that are chosen to pass it cost only the table's own lookup.
class WordSieve {
 public:
  void add(std::string_view word) { bits_.set(slot_of(word)); }
  [[nodiscard]] bool may_hold(std::string_view word) const { return bits_[slot_of(word)]; }

 private:
  static constexpr std::size_t slots = 1 << 14;

  static std::size_t slot_of(std::string_view word) {
    if (word.empty()) return 0;
    std::size_t mix = word.size();
    for (const unsigned char letter : {word.front(), word[word.size() / 2], word.back()})
      mix = mix * 61 + letter;
    return mix % slots;
  }

  std::bitset<slots> bits_;
};

}  // namespace rea::scripts
