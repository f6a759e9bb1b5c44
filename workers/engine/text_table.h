#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rea::engine {

using TextId = std::uint32_t;
inline constexpr TextId empty_text = 0;

// Numbers distinct texts, so that a long one that many functions mention is read, kept and sent once.
class TextTable {
 public:
  TextTable() { id_of({}); }

  // `text` must outlive the table.
  TextId id_of(std::string_view text);
  TextId id_of_copy(std::string text) { return id_of(copies_.emplace_back(std::move(text))); }

  [[nodiscard]] std::string_view operator[](TextId id) const { return texts_[id]; }
  [[nodiscard]] std::size_t size() const { return texts_.size(); }

 private:
  TextId id_by_content(std::string_view text);

  std::vector<std::string_view> texts_;
  std::deque<std::string> copies_;
  boost::unordered_flat_map<std::string_view, TextId, std::hash<std::string_view>> by_content_;
  std::map<std::pair<std::uintptr_t, std::size_t>, TextId> by_place_;  // of long texts only
};

}  // namespace rea::engine
