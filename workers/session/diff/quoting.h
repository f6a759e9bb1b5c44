#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "workers/session/diff/finding.h"
#include "workers/session/json/canonical_json.h"

// Package text on its way into an answer: cut to size, made inert and written as JSON.
namespace rea::explain {

// printable() but for tabs, and within `max_bytes` with an ellipsis where it was cut.
std::string inert(std::string_view text, std::size_t max_bytes);

// One fact, function, hunk or place of a finding.
struct Detail {
  enum class List : std::uint8_t { facts, functions, hunks, places };

  List list = List::facts;
  CanonicalJson json;
};

// The `quoted` object of a finding.
void write_details(JsonWriter& out, std::span<const Detail> details);

// The most telling details, each cut short, within about `max_bytes` in all. The first is always there.
struct Excerpt {
  std::vector<Detail> details;
  std::uint64_t more_facts = 0;
  std::uint64_t more_functions = 0;
  std::uint64_t more_hunks = 0;
  std::uint64_t more_places = 0;
};
Excerpt excerpt_of(const Finding& finding, std::size_t max_bytes);

// Every detail, with long facts and hunks in parts of about `part_bytes`, so that they can be paged. They
// start at `first`. If there are more than `max_bytes` of them, those that pass it are followed by just one.
// The path of a place is cut at `longest_path`.
std::vector<Detail> details_of(const Finding& finding, std::size_t part_bytes, std::size_t first = 0,
                               std::size_t max_bytes = SIZE_MAX, std::size_t longest_path = SIZE_MAX);

// The parts of an excerpt of code. A hunk has its function's name for a heading.
Detail brief_function_detail(const FunctionChange& function, std::size_t hunks_shown);
Detail brief_hunk_detail(const FunctionChange& function, const content::Hunk& hunk, std::size_t max_bytes);

}  // namespace rea::explain
