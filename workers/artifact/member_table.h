#pragma once

#include <cstddef>
#include <deque>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "workers/artifact/budget.h"
#include "workers/artifact/readers/container.h"

namespace rea::artifact {

// Entries in scan order. `container` counts from the start of the list.
using Entries = std::vector<ScannedEntry>;

// Appends a file and then what was found inside it.
void append_with_contents(Entries& entries, ScannedEntry file, Entries contents);

// The members of one container, and the rules that relate them to each other.
class MemberTable {
 public:
  struct Row {
    Member member;  // with full, normal paths
    Entries contents;
    Row* repeats = nullptr;  // the earlier row with this path
  };

  // The row stays where it is, and another thread may fill it in, while others are added.
  Row& add(Member member);
  Row& operator[](std::size_t index) { return rows_[index]; }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }

  // Once every row has been read: gives hard links their bytes, drops harmless repeats, and throws if a
  // path has two meanings.
  Entries finish(Budget& budget, const ScanLimits& limits) &&;

 private:
  Row& target_of(const Row& link);
  void resolve_hard_links(Budget& budget, const ScanLimits& limits);
  void check_ancestors() const;

  std::deque<Row> rows_;
  std::unordered_map<std::string_view, Row*> by_path_;
};

}  // namespace rea::artifact
