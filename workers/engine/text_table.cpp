#include "workers/engine/text_table.h"

namespace rea::engine {

TextId TextTable::id_of(std::string_view text) {
  constexpr std::size_t longest_read_again = 256;
  if (text.size() <= longest_read_again) return id_by_content(text);
  const auto [place, is_new] =
      by_place_.try_emplace({reinterpret_cast<std::uintptr_t>(text.data()), text.size()});
  if (is_new) place->second = id_by_content(text);
  return place->second;
}

TextId TextTable::id_by_content(std::string_view text) {
  const auto [entry, is_new] = by_content_.try_emplace(text, static_cast<TextId>(texts_.size()));
  if (is_new) texts_.push_back(text);
  return entry->second;
}

}  // namespace rea::engine
