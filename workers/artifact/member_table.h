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

// Gives a copy of a file's entry what a hard link to it has of its own, but for the path.
void link_to_file(ScannedEntry& file, const ScannedEntry& link);

// Appends a file and then what was found inside it.
void append_with_contents(Entries& entries, ScannedEntry file, Entries contents);

// The members of one container, and the rules that relate them to each other.
class MemberTable {
 public:
  struct Row {
    Member member;  // with full, normal paths
    Entries contents;
    Row* repeats = nullptr;    // the earlier row with this path, as it was stored
    bool is_disputed = false;  // a later row with its path has other content
  };

  explicit MemberTable(const ScanOptions& options) : options_(options) {}

  // The row stays where it is, and another thread may fill it in, while others are added.
  Row& add(Member member);
  Row& operator[](std::size_t index) { return rows_[index]; }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }

  // Once every row has been read: gives hard links their bytes, drops harmless repeats, and throws if a
  // path has two meanings, unless that is tolerated. Owners stay only where they matter.
  Entries finish(Budget& budget, bool applies_owners) &&;

  [[nodiscard]] bool contains(std::string_view path) const { return by_path_.contains(path); }

 private:
  Row& target_of(const Row& link);
  void resolve_hard_links(Budget& budget);
  void check_ancestors();
  void settle_repeats();

  const ScanOptions& options_;
  std::deque<Row> rows_;
  std::unordered_map<std::string_view, Row*> by_path_;
};

}  // namespace rea::artifact
