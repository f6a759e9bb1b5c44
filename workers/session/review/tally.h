#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "workers/session/review/review.h"

// Places from many files, gathered into one finding for each kind.
namespace rea::review {

// What brings a file into play, from the least to the most that a user is exposed to it.
enum class Reach : std::uint8_t {
  test,
  build,
  unreached,  // nothing in the package was seen to load it, though a user may
  library,    // compiled code, whose loading is not followed
  imported,
  entry_point,
  unasked,
  maybe_installation,
  installation,
};
Reach reach_of(const ReviewedFile& file);

// High for what is sure to run by itself, and low for tests and what only builds the package.
explain::Level level_of_capability(const ReviewedFile& file);
// Nothing for a topic that is no capability.
std::optional<explain::Kind> kind_of(content::Topic topic);

class Tally {
 public:
  struct Item {
    explain::Level level = explain::Level::medium;
    std::string text;
    std::uint32_t line = 0;
    std::string function;
    std::uint32_t more = 0;  // like places that were not kept
    int weight = 0;          // within its level and reach, the greatest comes first
  };

  // `reason` is for a kind that a review has no words of its own for.
  void add(explain::Kind kind, const ReviewedFile& file, Item item, std::string_view reason = {});

  // In reading order. Each has the level of its gravest place.
  std::vector<explain::Finding> findings() &&;

 private:
  struct Entry : Item {
    const ReviewedFile* file = nullptr;
    Reach reach = Reach::unreached;
  };

  static explain::Finding finding_of(explain::Kind kind, std::string reason, std::vector<Entry>& entries);
  static void put_in_order(std::vector<Entry>& entries);

  std::map<std::pair<explain::Kind, std::string>, std::vector<Entry>> entries_;
};

// By level, then by what a reader asks first.
void rank(std::vector<explain::Finding>& findings);

}  // namespace rea::review
